#include <cstdio>
#include <string_view>

#include "db/sqlite.hpp"
#include "runtime/shared_library.hpp"
#include "support/error.hpp"
#include "support/reporter.hpp"
#include "tuner/cli/command.hpp"
#include "tuner/cli/output.hpp"
#include "tuner/cli/signals.hpp"
#include "tuner/compile/pool.hpp"
#include "tuner/worker/worker.hpp"

int main(int argc, char** argv) {
  using namespace tilesmith;
  db::keep_waiting = [](const char* path, std::chrono::milliseconds waited) {
    if (waited == std::chrono::seconds(2)) {
      warn(std::string(path) + " is locked by another process; waiting up to a minute");
    }
    return !stop_is_overdue();
  };
  end_with_parent();
  default_worker_program = "/proc/self/exe";
  const auto failed = [](const std::string& message, int status) {
    std::fflush(stdout);
    warn(message);
    die_if_interrupted();
    return status;
  };
  const std::string_view role = argc == 2 ? argv[1] : "";
  try {
    if (role == compile_role || role == measure_role) {
      role == compile_role ? serve_compilations() : serve_measurements();
      return 0;
    }
    const int status = run_command_line(argc, argv);
    return std::fflush(stdout) == 0 ? status : failed("cannot write to standard output", 1);
  } catch (const InputError& error) {
    return failed(error.what(), 2);
  } catch (const db::UnusableFile& error) {
    return failed(error.what(), 2);
  } catch (const runtime::Unavailable& error) {
    return failed(std::string(error.what()) + "\n`tilesmith devices` lists what --device can name.",
                  1);
  } catch (const Stopped&) {
    die_if_interrupted();
    return 1;
  } catch (const std::exception& error) {
    return failed(error.what(), 1);
  }
}
