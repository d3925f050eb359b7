#include "support/data_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <random>
#include <utility>

#include "support/files.hpp"

namespace tilesmith {
namespace {

namespace fs = std::filesystem;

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
  if (std::error_code closed; !is_ours || !fs::exists(path, closed))
    return std::fopen(path.c_str(), "ae");
  std::fflush(stdout);
  return fdopen(fcntl(std::stoi(path.filename()), F_DUPFD_CLOEXEC, 0), "w");
}

}  // namespace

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
  std::string extension = fs::path(path).extension();
  for (char& letter : extension) letter = std::tolower(static_cast<unsigned char>(letter));
  return extension;
}

}  // namespace tilesmith
