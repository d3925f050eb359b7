#include <csignal>
#include <string_view>

#include "tests/common/program.hpp"
#include "tests/common/runner.hpp"
#include "tuner/compile/pool.hpp"

namespace {

std::string echo(const std::string& request) {
  if (request == "crash") std::raise(SIGSEGV);
  if (request == "stall") std::raise(SIGSTOP);
  return request;
}

}  // namespace

// A Child is a copy of the running program, so this one must be able to play the roles.
int main(int argc, char** argv) {
  tilesmith::default_worker_program = "/proc/self/exe";
  const std::string_view role = argc == 2 ? argv[1] : "";
  if (role == tilesmith::compile_role) {
    tilesmith::serve_compilations();
  } else if (role == tilesmith::test::echo_role) {
    tilesmith::serve(echo);
  } else {
    return tilesmith::test::run_tests(argc, argv);
  }
  return 0;
}
