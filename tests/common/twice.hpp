// A sandbox with its own copy of a tiny operation, for tests of campaigns on the host.
#pragma once

#include <string>

#include "tests/common/program.hpp"

namespace tilesmith::test {

struct Twice : Sandbox {
  Twice() { succeed(*this, "cp " + shell_quoted(source_path("tests/tuner/data/twice")) + "/* ."); }

  static std::string tune_command(const std::string& arguments) {
    return "tilesmith tune --device host twice.yaml " + arguments;
  }

  // The winner.
  Record tune(const std::string& arguments) const {
    return query(*this, tune_command(arguments)).only();
  }

  Records trials(const std::string& stage) const {
    return query(*this, "tilesmith trials twice").where("stage", stage);
  }

  void edit(const std::string& file, const std::string& from, const std::string& to) const {
    std::string text = read(file);
    const std::size_t at = text.find(from);
    REQUIRE(at != std::string::npos);
    write(file, text.replace(at, from.size(), to));
  }

  // Each thread runs `code` before it writes its element.
  void plant(const std::string& code) const {
    edit("plain.cu", "// Tests put faults here.", code);
    write("plain.cu", "#include <stdio.h>\n#include <unistd.h>\n" + read("plain.cu"));
  }
};

}  // namespace tilesmith::test
