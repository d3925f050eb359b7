#include "db/schema.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "db/paths.hpp"

namespace tilesmith::db {
namespace {

constexpr std::uint32_t application_id = 0x54696C65;  // "Tile"

void require_known_format(const std::string& path, std::size_t version, std::size_t latest) {
  if (version <= latest) return;
  throw UnusableFile(
      fmt::format("{}: written by a later tilesmith (format {}; this one reads up to {})", path,
                  version, latest));
}

// Judged by its first bytes, since even to read a file SQLite may write to it: it rolls a journal
// back, and folds a write-ahead log in.
Connection open_if_ours(const std::string& path, bool create, bool is_private = false) {
  const auto foreign = [&] { return UnusableFile(path + ": not a tilesmith database"); };
  // SQLite would take a file of one byte, or a device, for an empty database.
  std::error_code absent;
  if (std::filesystem::file_size(path, absent) == 1 || std::filesystem::is_other(path, absent)) {
    throw foreign();
  }
  Connection connection(path, create, is_private);
  if (const std::optional<FileHeader> header = connection.file_header()) {
    if (header->application_id != application_id || header->user_version == 0) throw foreign();
    require_known_format(path, header->user_version, migrations().size());
  }
  connection.require_locks();
  return connection;
}

// SQLite's defaults stay: a rollback journal and full syncs. Write-ahead logging needs shared
// memory, which a network file system does not give.
void make_ready(const Connection& connection) {
  migrate(connection, migrations());
  connection.execute("PRAGMA foreign_keys = ON");
}

std::size_t version_of(const Connection& connection) {
  return connection.number("SELECT user_version FROM pragma_user_version");
}

}  // namespace

void migrate(const Connection& connection, Migrations all) {
  if (version_of(connection) == all.size()) return;
  Transaction transaction(connection);
  // Another process may have come first.
  const std::size_t version = version_of(connection);
  require_known_format(connection.path(), version, all.size());
  define_path_functions(connection);
  for (const char* step : all.subspan(version)) connection.run_script(step);
  connection.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                    application_id, all.size()));
  transaction.commit();
}

Connection open_existing(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    throw UnusableFile(path + ": no such database; run `tilesmith tune` first, or give --db");
  }
  Connection connection = open_if_ours(path, false);
  if (version_of(connection) == 0) throw UnusableFile(path + ": the database is empty");
  try {
    make_ready(connection);
  } catch (const UnusableFile&) {
    connection.switch_to_copy();
    make_ready(connection);
    connection.execute("PRAGMA query_only = ON");
  }
  return connection;
}

Connection open_or_create(const std::string& path, bool is_private) {
  Connection connection = open_if_ours(path, true, is_private);
  make_ready(connection);
  return connection;
}

}  // namespace tilesmith::db
