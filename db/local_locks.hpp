// Some mounts grant every lock without asking the other machines. A database there belongs to the
// first machine that writes to it, which a symbolic link beside it names.
#pragma once

#include <filesystem>
#include <string>

namespace tilesmith::db {

// The option that keeps POSIX locks local on the mount that has `file`, or an empty string. `file`
// is canonical.
std::string local_lock_option(const std::filesystem::path& file,
                              const char* mount_table = "/proc/self/mounts");

// Throws UnusableFile if locks are local, and the database cannot become this machine's.
void claim_for_this_machine(const std::string& database);

// Whether a reader may open it for writing. To any other machine than the writer, the journal of a
// write in progress looks like one to roll back.
bool may_roll_back(const std::string& database);

}  // namespace tilesmith::db
