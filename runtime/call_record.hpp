// Notes problems in the file that TILESMITH_RECORD names, as a campaign that `tilesmith tune`
// takes.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <locale>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "runtime/signature.hpp"

namespace tilesmith::runtime {

inline std::string text_of(const Value& value) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(15);
  std::visit([&](const auto& each) { out << each; }, value);
  return out.str();
}

class CallRecord {
 public:
  CallRecord() {
    if (const char* path = secure_getenv("TILESMITH_RECORD")) path_ = path;
  }

  bool is_wanted() const { return !path_.empty(); }

  // Once for its sizes and attributes, so that a varying scalar cannot fill the disk. An empty
  // problem has nothing to tune.
  void note(const Signature& signature, const Scope& problem) {
    std::vector<Value> identity;
    std::string fields;
    for (const Field& field : signature.fields) {
      const Value& value = problem.at(field.name);
      if (field.role == Role::size && !is_true(value)) return;
      if (field.role != Role::argument) identity.push_back(value);
      if (!is_word(value) && !std::isfinite(as_real(value))) continue;
      fields += (fields.empty() ? "" : ", ") + field.name + ": " + text_of(value);
    }
    if (noted_.insert(identity).second) append("- " + signature.name + ": {" + fields + "}\n");
  }

 private:
  // One write at the file's end, so that the lines of several processes do not mix. A failure is no
  // reason to fail the call.
  void append(const std::string& line) {
    std::FILE* file = std::fopen(path_.c_str(), "ae");
    const bool written = file != nullptr && std::fputs(line.c_str(), file) >= 0;
    if (file != nullptr && std::fclose(file) == 0 && written) return;
    if (std::exchange(has_failed_, true)) return;
    std::perror(("tilesmith: cannot record calls in " + path_).c_str());
  }

  std::string path_;
  bool has_failed_ = false;
  std::set<std::vector<Value>> noted_;
};

}  // namespace tilesmith::runtime
