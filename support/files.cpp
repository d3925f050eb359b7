#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <utility>

namespace tilesmith {
namespace {

namespace fs = std::filesystem;

std::string read_limited(const std::string& path, std::size_t most_mebibytes,
                         const Location& named_at) {
  std::ifstream in(path, std::ios::binary);
  std::error_code irregular;
  // read_file has the built-in files, and the message for one that cannot be read.
  if (!in || fs::is_directory(path, irregular)) return read_file(path, named_at);
  std::string text;
  const std::size_t size = fs::file_size(path, irregular);
  if (!irregular && size <= most_mebibytes << 20) text.reserve(size);
  for (std::array<char, 4096> piece{}; in;) {
    text.append(piece.data(), in.read(piece.data(), piece.size()).gcount());
    if (text.starts_with("SQLite format")) {
      throw InputError({path}, "this is a database, which --db takes");
    }
    if (std::max(text.size(), irregular ? 0 : size) > most_mebibytes << 20) {
      throw InputError({path}, "the file is larger than {} MiB", most_mebibytes);
    }
  }
  if (in.bad()) throw InputError(named_at, "cannot read " + path + " to its end");
  return text;
}

std::string failure(const char* verb, const std::string& path, int error = errno) {
  return fmt::format("cannot {} {}: {}", verb, path, std::strerror(error));
}

// /dev/stdout and /dev/fd/N lead to such a path. It is a link to a file that is open already.
bool is_descriptor(const fs::path& path) {
  return path.string().starts_with("/proc/") && path.parent_path().filename() == "fd";
}

// Where the links lead, even if nothing is there yet. A descriptor is not followed.
fs::path destination(fs::path path) {
  constexpr int most_links = 40;  // As in Linux.
  for (int links = 0; links < most_links; ++links) {
    std::error_code failed;
    const fs::path folder = fs::canonical(fs::absolute(path, failed).parent_path(), failed);
    if (failed) return path;
    path = folder / path.filename();
    if (is_descriptor(path) || !fs::is_symlink(path, failed)) return path;
    path = folder / fs::read_symlink(path, failed);
  }
  throw JobError(failure("write", path, ELOOP));
}

// A copy of our own descriptor shares its position with whoever else writes there.
std::FILE* open_stream(const fs::path& path) {
  const bool is_ours = path.string().starts_with(fmt::format("/proc/{}/", getpid()));
  if (!is_ours || !is_there(path)) return std::fopen(path.c_str(), "ae");
  std::fflush(stdout);
  return fdopen(fcntl(std::stoi(path.filename()), F_DUPFD_CLOEXEC, 0), "w");
}

}  // namespace

bool is_there(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::optional<std::string> try_read_file(const std::string& path) {
  if (is_builtin(path)) {
    const auto found = embedded_files().find(std::string_view(path).substr(builtin_prefix.size()));
    errno = ENOENT;
    if (found == embedded_files().end()) return std::nullopt;
    return std::string(found->second);
  }
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    errno = EISDIR;
    return std::nullopt;
  }
  const std::ifstream in(path, std::ios::binary);
  if (!in) return std::nullopt;
  std::ostringstream contents;
  contents << in.rdbuf();
  return std::move(contents).str();
}

std::string read_file(const std::string& path, const Location& named_at) {
  if (std::optional<std::string> contents = try_read_file(path)) return std::move(*contents);
  throw InputError(named_at, failure("read", path));
}

std::string read_text_file(const std::string& path, std::size_t most_mebibytes,
                           const Location& named_at) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = read_limited(path, most_mebibytes, named_at);
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string beside(const std::string& file, const std::string& relative) {
  if (is_builtin(relative)) return relative;
  return (fs::path(file).parent_path() / relative).lexically_normal();
}

void replace_file(const std::string& path, std::string_view contents) {
  OutputFile file(path);
  file.write(contents);
  file.commit();
}

std::string content_hash(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Contents map_file(const std::string& path) {
  std::error_code irregular;
  const std::size_t size = fs::file_size(path, irregular);
  if (irregular || size == 0) {
    const auto text = std::make_shared<const std::string>(read_file(path));
    return {*text, text};
  }
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw InputError({}, failure("read", path));
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int error = errno;
  close(file);
  if (start == MAP_FAILED) throw InputError({}, failure("read", path, error));
  return {{static_cast<const char*>(start), size}, {start, [size](void* p) { munmap(p, size); }}};
}

bool is_stream(const std::string& path) {
  std::error_code absent;
  return fs::is_other(fs::status(path, absent)) || is_descriptor(destination(path));
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  std::error_code absent;
  if (fs::is_directory(path_, absent)) throw JobError(failure("write", path_, EISDIR));
  target_ = destination(path_);
  if (!is_stream(path_)) draft_ = fmt::format("{}.{:08x}.tmp", target_, std::random_device()());
  stream_ = draft_.empty() ? open_stream(target_) : std::fopen(draft_.c_str(), "wbe");
  if (stream_ == nullptr) fail();
  if (struct stat old{}; !draft_.empty() && stat(target_.c_str(), &old) == 0) {
    // Either may be beyond this user or this file system, which is no reason to lose the output.
    std::ignore = fchown(fileno(stream_), geteuid() == 0 ? old.st_uid : geteuid(), old.st_gid);
    fchmod(fileno(stream_), old.st_mode & ALLPERMS);
  }
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!draft_.empty()) std::remove(draft_.c_str());
}

void OutputFile::check(const std::string& path) {
  if (path.empty()) throw InputError({}, "the output's path is empty");
  if (is_stream(path)) return;  // Closing a pipe would tell its reader that nothing is coming.
  try {
    const OutputFile trial(path);
  } catch (const JobError& error) {
    throw InputError({}, error.what());
  }
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void OutputFile::close() {
  if (stream_ != nullptr && std::fclose(std::exchange(stream_, nullptr)) != 0) fail();
}

void OutputFile::commit() {
  close();
  if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) fail();
  draft_.clear();
}

void OutputFile::fail() const { throw JobError(failure("write", path_)); }

std::string extension_of(const std::string& path) {
  return boost::to_lower_copy(fs::path(path).extension().string());
}

}  // namespace tilesmith
