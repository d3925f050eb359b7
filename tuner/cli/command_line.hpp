// Reads the command line.
#pragma once

namespace tilesmith {

// Runs the command that the arguments name, and returns its exit status.
int run_command_line(int argc, const char* const* argv);

}  // namespace tilesmith
