// Data files, which may be larger than the memory.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace tilesmith {

// Copies share the bytes, and the last one frees them.
struct Contents {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// Maps a file into memory, or reads a pipe to its end. Throws InputError.
Contents map_file(const std::string& path);

// A pipe, a device, or a descriptor such as /dev/stdout, whatever that is open on.
bool is_stream(const std::string& path);

// Readers see the old file or the whole new one: it has another name until `commit`, and is removed
// if that never comes. It keeps the old one's mode and the links to it. A stream is written to as
// it is. Failures are JobErrors.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  // Throws InputError for a path that cannot be written, and leaves nothing behind.
  static void check(const std::string& path);

  void write(std::string_view bytes);

  // Meets any error that the last writes still hold back.
  void close();
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;  // The path with its links followed.
  std::string draft_;   // Empty if there is none.
  std::FILE* stream_ = nullptr;
};

// ".png" for "a/B.PNG".
std::string extension_of(const std::string& path);

}  // namespace tilesmith
