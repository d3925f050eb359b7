// SQLite's handles with ownership, and its failures as exceptions.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_file;
struct sqlite3_stmt;

namespace tilesmith::db {

// The database is busy, full or otherwise out of order.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The user named a file that cannot serve as the database.
struct UnusableFile : Error {
  using Error::Error;
};

struct Blob {
  std::string_view bytes;
};

// What a program may write into the first bytes of its files.
struct FileHeader {
  std::uint32_t user_version = 0;
  std::uint32_t application_id = 0;
};

// A locked database is tried again every 10 ms, for a minute. A program may set this to hear of
// each try, on any thread, and to give up sooner.
inline bool (*keep_waiting)(const char* path, std::chrono::milliseconds waited) = nullptr;

// For a process whose databases no other opens: from now on its connections exclude one another
// without asking the file system.
void keep_locks_in_process();

class Connection;
struct Claim;

class Statement {
 public:
  Statement(const Connection& connection, std::string_view sql);

  // Each call binds the next parameter.
  void bind(std::int64_t value);
  void bind(double value);
  void bind(std::string_view text);
  void bind(Blob blob);
  void bind(std::nullopt_t);
  template <std::integral T>
  void bind(T value) {
    bind(static_cast<std::int64_t>(value));
  }
  template <class T>
  void bind(const std::optional<T>& value) {
    value ? bind(*value) : bind(std::nullopt);
  }

  // Runs the statement to its next row. False when there is none.
  bool step();

  // Each call reads the row's next column, or one for each value.
  std::int64_t integer();
  std::string text();
  template <class... Values>
  void read(Values&... values) {
    (read_column(values), ...);
  }

 private:
  bool skip_null();
  void read_column(std::integral auto& value) { value = integer(); }
  void read_column(double& value);
  void read_column(std::string& value) { value = text(); }
  template <class T>
  void read_column(std::optional<T>& value) {
    skip_null() ? value.reset() : read_column(value.emplace());
  }

  const Connection* connection_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
  int parameter_ = 0;
  int column_ = 0;
};

class Connection {
 public:
  // Throws UnusableFile if it is to `create` or write a file that another machine writes to, and
  // locks do not keep the two apart. No other machine opens one that `is_private`.
  Connection(const std::string& path, bool create, bool is_private = false);

  template <class... Values>
  Statement query(std::string_view sql, const Values&... values) const {
    Statement statement(*this, sql);
    (statement.bind(values), ...);
    return statement;
  }

  template <class... Values>
  void execute(std::string_view sql, const Values&... values) const {
    query(sql, values...).step();
  }

  // The first column of the first row.
  template <class... Values>
  std::int64_t number(std::string_view sql, const Values&... values) const {
    Statement statement = query(sql, values...);
    if (!statement.step()) throw Error(path_ + ": a row is missing");
    return statement.integer();
  }

  // Takes no lock and recovers nothing. An empty file has none.
  std::optional<FileHeader> file_header() const;

  // Throws UnusableFile if the file system has no locks.
  void require_locks() const;

  // Replaces the contents of `target`'s database `schema` by this one's.
  void copy_to(const Connection& target, const char* schema) const;

  // From now on it works on a temporary copy of its file.
  void switch_to_copy();

  // An SQL function from text to text.
  void define(const char* name, std::function<std::string(const std::string&)> function) const;

  void run_script(const std::string& sql) const;
  void check(int result) const;

  const std::string& path() const { return path_; }
  sqlite3* handle() const { return handle_.get(); }

 private:
  sqlite3_file* file() const;

  std::string path_;
  std::shared_ptr<Claim> claim_;  // It outlasts the handle.
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

// Holds the write lock, and rolls back unless committed.
class Transaction {
 public:
  explicit Transaction(const Connection& connection);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit() { connection_.execute("COMMIT"); }

 private:
  const Connection& connection_;
};

}  // namespace tilesmith::db
