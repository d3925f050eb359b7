// doctest's runner, with what scripts and CTest need of it.
#pragma once

namespace tilesmith::test {

// The output ends with "N passed, N failed, N skipped". Returns the program's status, which is 77
// if no test ran. With --reporters=ctest, a listing is the calls that register.cmake evaluates.
int run_tests(int argc, char** argv);

}  // namespace tilesmith::test
