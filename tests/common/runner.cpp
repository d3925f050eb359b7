#include "tests/common/runner.hpp"

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tilesmith::test {
namespace {

struct Silent : doctest::IReporter {
  explicit Silent(const doctest::ContextOptions& options) : options(options) {}

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats&) override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}

  const doctest::ContextOptions& options;
};

unsigned selected = 0;  // By the filters, whether they apply here or not.
std::optional<doctest::TestRunStats> outcome;

struct Tally final : Silent {
  using Silent::Silent;

  void report_query(const doctest::QueryData& query) override {
    if (query.run_stats != nullptr) selected = query.run_stats->numTestCasesPassingFilters;
  }
  void test_run_end(const doctest::TestRunStats& run) override { outcome = run; }
};

// In a filter, a comma would begin another name.
std::string as_filter(std::string_view name) {
  std::string filter;
  for (const char c : name) filter += c == ',' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return filter;
}

struct CTestListing final : Silent {
  using Silent::Silent;

  void report_query(const doctest::QueryData& query) override {
    for (const doctest::TestCaseData* test : std::span(query.data, query.num_data)) {
      *options.cout << fmt::format("add_test_case([=[{}]=] [=[{}]=] [=[{}]=] [=[{}]=] {:d})\n",
                                   test->m_file.c_str(), test->m_test_suite, test->m_name,
                                   as_filter(test->m_name), !test->m_skip);
    }
  }
};

REGISTER_LISTENER("tally", 1, Tally);
REGISTER_REPORTER("ctest", 1, CTestListing);

}  // namespace

int run_tests(int argc, char** argv) {
  // doctest counts as skipped whatever a filter leaves out, too.
  std::vector<const char*> counting(argv, argv + argc);
  counting.insert(counting.end(), {"--count", "--no-skip", "--quiet"});
  doctest::Context(static_cast<int>(counting.size()), counting.data()).run();

  const int status = doctest::Context(argc, argv).run();
  if (!outcome) return status;  // It was asked for a list, or for help.
  const unsigned ran = outcome->numTestCasesPassingFilters;
  const unsigned failed = outcome->numTestCasesFailed;
  fmt::print("{} passed, {} failed, {} skipped\n", ran - failed, failed, selected - ran);
  constexpr int skipped_status = 77;  // As in Automake and Meson.
  return ran == 0 ? skipped_status : status;
}

}  // namespace tilesmith::test
