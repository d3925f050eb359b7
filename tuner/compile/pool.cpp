#include "tuner/compile/pool.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "generator/manifest/library_headers.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"
#include "support/units.hpp"
#include "tuner/backend/cuda/cuda.hpp"
#include "tuner/backend/paths.hpp"
#include "tuner/backend/wire.hpp"

namespace tilesmith {
namespace {

// For this process and the tools that it starts. If memory runs out sooner, they are to be killed
// before any other.
void limit_memory() {
  std::ofstream("/proc/self/oom_score_adj") << 1000;
#ifndef __SANITIZE_ADDRESS__  // Its shadow memory would count.
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) limit.rlim_cur = rlim_t{8} << 30;
  setrlimit(RLIMIT_DATA, &limit);
#endif
}

// Those whose paths a compiler may put into a binary or a log.
std::vector<std::string> folders_of(const Source& source, const SourceFiles& headers) {
  std::vector<std::string> folders = header_folders(source.options);
  folders.insert(folders.end(), {std::filesystem::current_path(), environment("PWD", "/")});
  for (const auto& header : headers) {
    if (!is_builtin(header.first))
      folders.push_back(std::filesystem::path(header.first).parent_path());
  }
  // A string that the author wrote must keep its meaning.
  const std::string written = fmt::format("{} {}", source.text, fmt::join(source.options, " "));
  std::erase_if(folders, [&](const std::string& each) {
    return each.starts_with('/') && written.find('"' + each) != std::string::npos;
  });
  return folders;
}

Compilation compile_for_sharing(const Compiler& compiler, const Source& source,
                                const std::string& architecture) {
  Compilation compilation = compile_parts(compiler, source, architecture);
  const SourceFiles headers = find_library_headers(source.text, source.options).files;
  // Or the cache would keep the new header's binary under the old one's key.
  if (const auto path = changed_header(headers, source.text)) {
    throw JobError(*path + " changed while it was in use; give the command again");
  }
  return without_folders(std::move(compilation), folders_of(source, headers));
}

}  // namespace

CompilePool::CompilePool(const Target& target, int jobs, std::string program)
    : target_(target),
      program_(std::move(program)),
      time_limit_(read_duration(environment("TILESMITH_COMPILE_TIMEOUT", "300s"),
                                {"TILESMITH_COMPILE_TIMEOUT"})) {
  const std::unique_ptr<Compiler> compiler =
      find_backend(target.backend).make_compiler(target.architecture);
  version_ = compiler->version();
  recipe_ = compiler->recipe(target.architecture);
  for (int i = 0; i < jobs; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

std::string CompilePool::key_of(const Source& source) const {
  const bool by_nvcc = source.compiler == "nvcc" && target_.backend == "cuda";
  std::vector<std::string> names = source.kernels;
  for (const std::string& variable : source.variables) names.push_back("&" + variable);
  for (const Source& part : source.parts) names.push_back(key_of(part));
  return content_hash(fmt::format("{}\n{}\n{}\n{}\n{}", by_nvcc ? nvcc_version() : version_,
                                  recipe_, fmt::join(names, " "), fmt::join(source.options, "\t"),
                                  source.text));
}

PendingCompilation CompilePool::submit(Source source) {
  const std::string key = key_of(source);
  const std::lock_guard lock(mutex_);
  if (const auto found = uncached_.find(key); found != uncached_.end()) return found->second;
  Task task{key, std::move(source), {}};
  PendingCompilation pending = task.result.get_future();
  if (std::optional<Compilation> cached = cache_.find(key)) {
    task.result.set_value(std::move(*cached));
  } else {
    uncached_[key] = pending;
    waiting_.push_back(std::move(task));
    ++load_.backlog;
    wake_.notify_one();
  }
  return pending;
}

void CompilePool::set_idle_work(std::vector<Source> sources) {
  const std::lock_guard lock(mutex_);
  idle_work_.assign(std::move_iterator(sources.begin()), std::move_iterator(sources.end()));
  wake_.notify_all();
}

CompilePool::Load CompilePool::load() const {
  const std::lock_guard lock(mutex_);
  return load_;
}

void CompilePool::cancel_waiting() {
  const std::lock_guard lock(mutex_);
  for (const Task& task : waiting_) uncached_.erase(task.key);
  load_.backlog -= static_cast<int>(waiting_.size());
  waiting_.clear();
}

// Under the lock. Its source may have been asked for in the meantime.
void CompilePool::take_idle_work() {
  Task task{key_of(idle_work_.front()), std::move(idle_work_.front()), {}, false};
  idle_work_.pop_front();
  if (uncached_.contains(task.key) || cache_.contains(task.key)) return;
  uncached_[task.key] = task.result.get_future();
  waiting_.push_back(std::move(task));
}

void CompilePool::work(const std::stop_token& stop) {
  std::optional<Child> child;
  std::unique_lock lock(mutex_);
  const auto has_work = [&] { return !waiting_.empty() || !idle_work_.empty(); };
  while (wake_.wait(lock, stop, has_work) && !stop.stop_requested()) {
    if (waiting_.empty()) take_idle_work();
    if (waiting_.empty()) continue;
    Task task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    bool remember = false;
    try {
      Compilation compilation = compile(child, task, stop);
      remember = compilation.ok() ? !cache_.store(task.key, compilation)
                                  : !is_transient_fault(compilation.log);
      lock.lock();
      task.result.set_value(std::move(compilation));
    } catch (...) {
      lock.lock();
      task.result.set_exception(std::current_exception());
    }
    if (!remember) uncached_.erase(task.key);
    if (task.asked_for) --load_.backlog;
    ++load_.finished;
    load_.busy += std::chrono::steady_clock::now() - start;
    lock.unlock();
    cache_.trim();
    lock.lock();
  }
}

Compilation CompilePool::compile(std::optional<Child>& child, const Task& task,
                                 const std::stop_token& stop) {
  const std::string request = pack({target_.backend, target_.architecture, task.source});
  // Many variants may depend on this source, and a compiler can be killed when memory is short.
  for (bool retried = false;; retried = true) {
    if (!child) child.emplace(compile_role, program_);
    try {
      const Json reply = unpack(child->ask(request, time_limit_, [&] {
        if (stop.stop_requested()) throw JobError("the compilation was abandoned");
      }));
      if (reply.is_string()) throw JobError(reply.get<std::string>());
      auto compilation = reply.get<Compilation>();
      if (retried || compilation.ok() || !is_transient_fault(compilation.log)) return compilation;
    } catch (const ChildDied& error) {
      child.reset();
      if (retried) return {"", fmt::format("the compiler crashed: {}", error.what()), {}};
    } catch (const ChildStalled& error) {
      child.reset();
      const std::lock_guard lock(mutex_);
      ++load_.stalled;
      return {"", fmt::format("the compiler stalled: {}", error.what()), {}};
    }
  }
}

bool is_ready(const PendingCompilation& pending, Seconds patience) {
  return pending.wait_for(patience) == std::future_status::ready;
}

const Compilation& await(const PendingCompilation& pending, const Heartbeat& heartbeat) {
  while (!is_ready(pending, Seconds(0.05))) heartbeat();
  return pending.get();
}

std::string failure_reason(const Compilation& compilation) {
  const std::string& log = compilation.log;
  const std::size_t error = log.find("error");
  const std::size_t start = error == std::string::npos ? 0 : log.rfind('\n', error) + 1;
  return log.substr(start, 4000);
}

// In the words of the C library, which compilers repeat, and of nvcc.
bool is_transient_fault(const std::string& reason) {
  constexpr std::array signs{"Killed",
                             "due to signal 9",
                             "No space left on device",
                             "Disk quota exceeded",
                             "Resource temporarily unavailable",
                             "out of memory",
                             "Out of memory",
                             "memory exhausted",
                             "Cannot allocate memory",
                             "cannot allocate memory",
                             "bad_alloc",
                             "failed to map segment",
                             "OUT_OF_MEMORY",
                             "Memory allocation failure",
                             "Cannot fork",
                             "cannot fork",
                             "cannot start a shell"};
  return std::ranges::any_of(
      signs, [&](const char* sign) { return reason.find(sign) != std::string::npos; });
}

void serve_compilations() {
  // The process that times kernels must never wait for a core.
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
  limit_memory();
  std::unique_ptr<Compiler> compiler;
  const auto answer = [&](const std::string& bytes) {
    const Json request = unpack(bytes);
    try {
      if (!compiler) compiler = find_backend(request[0]).make_compiler(request[1]);
      return pack(compile_for_sharing(*compiler, request[2].get<Source>(), request[1]));
    } catch (const std::runtime_error& error) {
      return pack(error.what());
    }
  };
  serve(answer, true);
}

}  // namespace tilesmith
