#include "db/sqlite.hpp"

#include <sqlite3.h>

#include <filesystem>

namespace tilesmith::db {

Statement::Statement(const Connection& connection, std::string_view sql)
    : connection_(&connection), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* handle = nullptr;
  connection.check(sqlite3_prepare_v2(connection.handle(), sql.data(), static_cast<int>(sql.size()),
                                      &handle, nullptr));
  handle_.reset(handle);
}

void Statement::bind(std::int64_t value) {
  connection_->check(sqlite3_bind_int64(handle_.get(), ++parameter_, value));
}

void Statement::bind(double value) {
  connection_->check(sqlite3_bind_double(handle_.get(), ++parameter_, value));
}

void Statement::bind(std::string_view text) {
  connection_->check(sqlite3_bind_text64(handle_.get(), ++parameter_,
                                         text.empty() ? "" : text.data(), text.size(),
                                         SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(Blob blob) {
  connection_->check(sqlite3_bind_blob64(handle_.get(), ++parameter_, blob.bytes.data(),
                                         blob.bytes.size(), SQLITE_TRANSIENT));
}

void Statement::bind(std::nullopt_t) {
  connection_->check(sqlite3_bind_null(handle_.get(), ++parameter_));
}

bool Statement::step() {
  column_ = 0;
  const int result = sqlite3_step(handle_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) connection_->check(result);
  return result == SQLITE_ROW;
}

bool Statement::skip_null() {
  if (sqlite3_column_type(handle_.get(), column_) != SQLITE_NULL) return false;
  ++column_;
  return true;
}

std::int64_t Statement::integer() { return sqlite3_column_int64(handle_.get(), column_++); }
double Statement::real() { return sqlite3_column_double(handle_.get(), column_++); }

std::optional<std::int64_t> Statement::optional_integer() {
  return skip_null() ? std::nullopt : std::optional(integer());
}

std::optional<double> Statement::optional_real() {
  return skip_null() ? std::nullopt : std::optional(real());
}

std::string Statement::text() {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column_));
  return {bytes, bytes + sqlite3_column_bytes(handle_.get(), column_++)};
}

Connection::Connection(const std::string& path, bool create)
    : path_(path), handle_(nullptr, sqlite3_close) {
  // Even readers open for writing where they may, to roll back what a killed writer left. An
  // absolute path is never taken for a URI or for ":memory:".
  sqlite3* handle = nullptr;
  const int result =
      sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &handle,
                      SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), nullptr);
  handle_.reset(handle);
  check(result);
  sqlite3_busy_timeout(handle, 60'000);
}

void Connection::run_script(const std::string& sql) const {
  check(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Connection::check(int result) const {
  if (result == SQLITE_OK) return;
  const std::string message = path_ + ": " + sqlite3_errmsg(handle());
  for (const int unusable : {SQLITE_CANTOPEN, SQLITE_NOTADB, SQLITE_CORRUPT, SQLITE_READONLY}) {
    if (result == unusable) throw UnusableFile(message);
  }
  throw Error(message);
}

Transaction::Transaction(const Connection& connection) : connection_(connection) {
  connection.execute("BEGIN IMMEDIATE");
}

Transaction::~Transaction() {
  if (sqlite3_get_autocommit(connection_.handle()) == 0) {
    sqlite3_exec(connection_.handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

}  // namespace tilesmith::db
