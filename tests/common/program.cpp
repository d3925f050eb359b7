#include "tests/common/program.hpp"

#include <dlfcn.h>

#include <nlohmann/json.hpp>

#include "generator/manifest/operation.hpp"
#include "tests/tuner/backend/hip/rocm.hpp"

namespace tilesmith::test {

// Asks the driver itself: were the program asked, a bug in it would skip the tests.
const std::string& gpu_backend() {
  const auto starts = [](const std::string& library, const char* init) {
    void* driver = dlopen(library.c_str(), RTLD_NOW);
    return driver != nullptr && reinterpret_cast<int (*)(unsigned)>(dlsym(driver, init))(0) == 0;
  };
  static const std::string found = starts("libcuda.so.1", "cuInit") ? "cuda"
                                   : starts(rocm::path() + "/lib/libamdhip64.so", "hipInit") ? "hip"
                                                                                             : "";
  return found;
}

Result succeed(const Sandbox& sandbox, const std::string& command) {
  Result result = sandbox.run(command);
  REQUIRE_MESSAGE(result.status == 0, command, "\n", result.out, result.err);
  return result;
}

Records Records::where(const std::string& column, const std::string& value) const {
  Records found;
  for (const Record& record : *this) {
    if (record.contains(column) && record.at(column) == value) found.push_back(record);
  }
  return found;
}

std::set<std::string> Records::values(const std::string& column) const {
  std::set<std::string> found;
  for (const Record& record : *this) found.insert(record.at(column));
  return found;
}

Record Records::only() const {
  REQUIRE(size() == 1);
  return front();
}

Records query(const Sandbox& sandbox, const std::string& command) {
  Records records;
  for (const auto& row : nlohmann::json::parse(succeed(sandbox, command + " --format json").out)) {
    Record& record = records.emplace_back();
    for (const auto& cell : row.items()) {
      const nlohmann::json& value = cell.value();
      record[cell.key()] = value.is_string() ? value.get<std::string>()
                           : value.is_null() ? ""
                                             : value.dump();
    }
  }
  return records;
}

void require_no_failed_trial(const Sandbox& sandbox, const std::string& operation) {
  std::string failures;
  for (const Record& trial : query(sandbox, "tilesmith trials " + operation)) {
    if (trial.at("outcome") == "ok") continue;
    for (const char* column : {"family", "parameters", "outcome", "reason"}) {
      failures += trial.at(column) + "  ";
    }
    failures += '\n';
  }
  REQUIRE_MESSAGE(failures.empty(), failures);
}

std::vector<std::string> family_names(const std::string& operation) {
  const Operation loaded = load_operation(operation);
  std::vector<std::string> names;
  for (const Family& family : loaded.families) names.push_back(family.name);
  return names;
}

long count_variants(const Sandbox& sandbox, const std::string& arguments) {
  return std::stol(succeed(sandbox, "tilesmith space --count " + arguments).out);
}

}  // namespace tilesmith::test
