// For tests that run the real program and read what it prints.
#pragma once

#include <doctest/doctest.h>

#include <map>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include "tests/common/sandbox.hpp"

// `text` is evaluated once, and outside the check: doctest deadlocks on a check within a check.
#define CHECK_CONTAINS(text, part)                                         \
  do {                                                                     \
    const auto whole_text = std::string(text);                             \
    CHECK_MESSAGE(whole_text.find(part) != std::string::npos, whole_text); \
  } while (false)

// Runs `body("cuda")` or `body("hip")` in the suite "gpu", which is skipped where there is no GPU,
// and `body("host")` everywhere.
#define TEST_ON_EACH_DEVICE(name, body)                   \
  TEST_CASE(name " (gpu)" * doctest::test_suite("gpu") *  \
            doctest::skip(!tilesmith::test::has_gpu())) { \
    (body)(tilesmith::test::gpu_backend());               \
  }                                                       \
  TEST_CASE(name " (host)") { (body)("host"); }

namespace tilesmith::test {

// A Child that repeats each request, but for "crash" and "stall", which it obeys.
inline constexpr const char* echo_role = "echo-worker";

// "cuda" or "hip", whichever has a GPU here. Otherwise empty.
const std::string& gpu_backend();
inline bool has_gpu() { return !gpu_backend().empty(); }

// Ends the test, showing the command's output, unless it exits with 0.
Result succeed(const Sandbox& sandbox, const std::string& command);

// A row of a command's results, with every value as text. A null is empty.
using Record = std::map<std::string, std::string>;

struct Records : std::vector<Record> {
  Records where(const std::string& column, const std::string& value) const;
  std::set<std::string> values(const std::string& column) const;

  // Ends the test unless there is exactly one.
  Record only() const;
};

// Adds `--format json` to a command that must succeed.
Records query(const Sandbox& sandbox, const std::string& command);

// Ends the test if a trial in the sandbox's database failed.
void require_no_failed_trial(const Sandbox& sandbox, const std::string& operation);

std::vector<std::string> family_names(const std::string& operation);

// How many variants `tilesmith space ARGUMENTS` finds.
long count_variants(const Sandbox& sandbox, const std::string& arguments);

}  // namespace tilesmith::test
