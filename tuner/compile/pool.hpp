// Compiles in worker processes, behind a cache on disk. Processes, because a compiler may crash or
// hang on a variant, and because some compilers serialise threads.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "support/child_process.hpp"
#include "tuner/backend/backend.hpp"
#include "tuner/compile/cache.hpp"

namespace tilesmith {

using PendingCompilation = std::shared_future<Compilation>;

class CompilePool {
 public:
  CompilePool(const Target& target, int jobs, std::string program = default_worker_program);

  const std::string& compiler_version() const { return version_; }
  int jobs() const { return static_cast<int>(threads_.size()); }

  // Equal sources share one compilation, even if it fails.
  PendingCompilation submit(Source source);

  // What compilers turn to while nothing is asked of them. It replaces what they had for that.
  void set_idle_work(std::vector<Source> sources);

  std::string key_of(const Source& source) const;
  bool has_binary(const std::string& key) const { return cache_.contains(key); }

  struct Load {
    int backlog = 0;  // Compilations that were asked for, and are waiting or running.
    int finished = 0;
    Seconds busy{0};  // What those took, added up.
    int stalled = 0;  // Those of them that were ended at the time limit.
  };
  Load load() const;

  // Drops the compilations that have not begun. Their results must not be asked for.
  void cancel_waiting();

 private:
  struct Task {
    std::string key;
    Source source;
    std::promise<Compilation> result;
    bool asked_for = true;
  };

  void take_idle_work();
  void work(const std::stop_token& stop);
  Compilation compile(std::optional<Child>& child, const Task& task, const std::stop_token& stop);

  Target target_;
  std::string program_;
  std::string version_;
  std::string recipe_;
  Seconds time_limit_;
  CompileCache cache_;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Task> waiting_;
  std::deque<Source> idle_work_;
  std::map<std::string, PendingCompilation> uncached_;  // Unfinished, failed or not storable.
  Load load_;
  std::vector<std::jthread> threads_;  // Last, so that they stop first.
};

bool is_ready(const PendingCompilation& pending, Seconds patience = {});
const Compilation& await(const PendingCompilation& pending, const Heartbeat& heartbeat);

// The line of a failed compilation's log that names the cause, then the rest, shortened.
std::string failure_reason(const Compilation& compilation);

// Whether that reason is the machine's state, such as a full disk, and says nothing of the source.
bool is_transient_fault(const std::string& reason);

// The body of a compiling process.
inline constexpr const char* compile_role = "compile-worker";
void serve_compilations();

// Into one image. Its symbols and its log name each kernel and variable with its part, as the plan
// does.
Compilation compile_parts(const Compiler& compiler, const Source& source,
                          const std::string& architecture);

}  // namespace tilesmith
