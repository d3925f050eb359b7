#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <csignal>
#include <cstdio>
#include <string_view>

#include "tests/common/program.hpp"
#include "tuner/compile/pool.hpp"

namespace {

// Ends the output with one plain line. Tests that a filter leaves out do not count as skipped.
class Tally final : public doctest::IReporter {
 public:
  explicit Tally(const doctest::ContextOptions& /*options*/) {}

  void test_case_skipped(const doctest::TestCaseData& test) override { skipped_ += test.m_skip; }
  void test_run_end(const doctest::TestRunStats& run) override {
    std::printf("%u passed, %u failed, %u skipped\n",
                run.numTestCasesPassingFilters - run.numTestCasesFailed, run.numTestCasesFailed,
                skipped_);
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}

 private:
  unsigned skipped_ = 0;
};

REGISTER_LISTENER("tally", 1, Tally);

std::string echo(const std::string& request) {
  if (request == "crash") std::raise(SIGSEGV);
  if (request == "stall") std::raise(SIGSTOP);
  return request;
}

}  // namespace

// A Child is a copy of the running program, so this one must be able to play the roles.
int main(int argc, char** argv) {
  const std::string_view role = argc == 2 ? argv[1] : "";
  if (role == tilesmith::compile_role) {
    tilesmith::serve_compilations();
  } else if (role == tilesmith::test::echo_role) {
    tilesmith::serve(echo);
  } else {
    return doctest::Context(argc, argv).run();
  }
  return 0;
}
