// Kernels on the host whose times a test decides, so that no load on the machine can change them.
#pragma once

#include "tests/common/toolchain.hpp"
#include "tests/common/twice.hpp"

namespace tilesmith::test {

// As plant(code), and each call is timed at `ms`, an expression of the kernel in whole
// milliseconds, without taking that long. After a writer, the writer's real time is taken off that,
// so a test that wants exact times asks for `--timing cold`.
inline void plant_times(const Twice& twice, const std::string& ms, const std::string& code = "") {
  succeed(twice, toolchain::cxx() + "-shared -fPIC -o .clock.so " +
                     toolchain::input("common/data/synthetic_clock.cpp") + "-ldl");
  twice.write(".env", "export LD_PRELOAD=$PWD/.clock.so");
  twice.plant("if (i == 0) take_ms(" + ms + ");\n" + code);
  twice.write("plain.cu",
              "extern \"C\" __attribute__((weak)) void take_ms(long);\n" + twice.read("plain.cu"));
}

}  // namespace tilesmith::test
