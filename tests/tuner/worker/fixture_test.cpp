#include "tuner/worker/fixture.hpp"

#include <doctest/doctest.h>

#include "tests/tuner/worker/fake_card.hpp"

namespace tilesmith::test {
namespace {

struct WatchedCard : FakeCard {
  Integer free_bytes() const override { return 1 << 30; }
  Memory allocate(Integer bytes) override { return {0, bytes}; }

  Code load(std::string_view /*image*/) override {
    return [this](const std::vector<runtime::Command>& commands) {
      latest = std::get<runtime::Launch>(commands.back());
      return Job();
    };
  }

  runtime::Launch latest;
};

TEST_CASE("a timed call follows a writer of its input, wherever the outputs are listed") {
  WatchedCard card;
  const Harness harness(card, "");
  TestCase test{.written_before = 1};
  for (const std::string name : {"Out", "First", "Second"}) {
    BufferCase& buffer = test.buffers.emplace_back(
        BufferCase{.name = name, .type = "f32", .rows = 1, .columns = 64, .bytes = 256});
    (name == "Out" ? buffer.output : buffer.input) = true;
  }
  const Fixture fixture(harness, test);
  fixture.writer(0);
  CHECK(static_cast<Integer>(std::get<runtime::Scalar>(card.latest.arguments.at(0)).bits) ==
        as_integer(fixture.call(0).at("First")));
}

}  // namespace
}  // namespace tilesmith::test
