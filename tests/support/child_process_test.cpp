#include "support/child_process.hpp"

#include <sys/wait.h>

#include "tests/common/program.hpp"

namespace tilesmith::test {
namespace {

std::string ask(Child& child, const std::string& request) {
  return child.ask(request, std::nullopt, [] {});
}

TEST_CASE("messages of any size arrive whole") {
  Child child(echo_role);
  for (const std::size_t size : {0, 1, 5'000'000}) {
    std::string message(size, '\0');
    for (std::size_t i = 0; i < size; ++i) message[i] = static_cast<char>(i % 251);
    CHECK((ask(child, message) == message));
  }
}

TEST_CASE("a child's death is reported with its cause") {
  Child child(echo_role);
  CHECK_THROWS_WITH_AS(ask(child, "crash"), "Segmentation fault", ChildDied);
  CHECK_THROWS_AS(ask(child, "again"), ChildDied);
}

TEST_CASE("a wait ends at its limit, or when the heartbeat throws") {
  Child limited(echo_role);
  CHECK_THROWS_AS(limited.ask("stall", Seconds(0.1), [] {}), ChildStalled);
  Child unlimited(echo_role);
  CHECK_THROWS_AS(unlimited.ask("stall", std::nullopt, [] { throw std::logic_error("enough"); }),
                  std::logic_error);
}

TEST_CASE("a child that ran out of time is gone before its failure is reported") {
  Child child(echo_role);
  CHECK_THROWS_AS(child.ask("stall", Seconds(0.05), [] {}), ChildStalled);
  CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
}

}  // namespace
}  // namespace tilesmith::test
