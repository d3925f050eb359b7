// The injected library's side of the folder that it shares with tilesmith.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "tuner/capture/protocol.hpp"

namespace tilesmith::capture {

// Appends to a file that only its owner can read. Short texts of several processes do not mix.
class PrivateFile {
 public:
  explicit PrivateFile(const std::string& path, int flags = 0)
      : descriptor_(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0600)) {}
  ~PrivateFile() {
    if (is_open()) close(descriptor_);
  }
  PrivateFile(const PrivateFile&) = delete;
  PrivateFile& operator=(const PrivateFile&) = delete;

  bool is_open() const { return descriptor_ >= 0; }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = is_open() ? ::write(descriptor_, bytes.data(), bytes.size()) : -1;
      if (count >= 0) {
        bytes.remove_prefix(count);
      } else if (errno != EINTR) {
        throw std::runtime_error(std::string("cannot write under $TMPDIR: ") + strerror(errno));
      }
    }
  }

 private:
  int descriptor_;
};

class Folder {
 public:
  explicit Folder(std::string path) : path_(std::move(path)) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> request(
        std::fopen(file(request_file).c_str(), "re"), std::fclose);
    std::string line;
    for (int next = 0; request && (next = std::fgetc(request.get())) != EOF;) {
      if (next != '\n') {
        line += static_cast<char>(next);
        continue;
      }
      request_[line.substr(0, line.find(' '))].push_back(line.substr(line.find(' ') + 1));
      line.clear();
    }
  }

  std::string file(const std::string& name) const { return path_ + "/" + name; }

  std::vector<std::string> requested(const std::string& key) const {
    const auto found = request_.find(key);
    return found == request_.end() ? std::vector<std::string>() : found->second;
  }

  unsigned long long number(const std::string& key) const {
    return std::stoull(requested(key).at(0));
  }

  // The program must go on whatever happens, and it may outlive the folder.
  void log(const std::string& lines) const noexcept {
    try {
      PrivateFile(file(log_file)).write(lines + '\n');
    } catch (const std::exception&) {
    }
  }

 private:
  std::string path_;
  std::map<std::string, std::vector<std::string>> request_;
};

}  // namespace tilesmith::capture
