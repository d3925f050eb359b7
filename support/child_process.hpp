// Whole messages between the tuner and a process of the tilesmith program that does the risky work.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tilesmith {

using Seconds = std::chrono::duration<double>;

// Called several times a second during any wait. It may throw to end the wait.
using Heartbeat = std::function<void()>;

struct ChildDied : std::runtime_error {
  explicit ChildDied(int wait_status);

  bool killed;  // From outside, or by want of memory. Its work is then not to blame.
};

struct ChildStalled : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// For callers that name none. It is looked for on the PATH, unless main() knows better.
inline const char* default_worker_program = "tilesmith";

// Runs `PROGRAM ROLE`. It has a process group of its own, so that Ctrl-C reaches only the parent,
// and it ends when the thread that started it does.
class Child {
 public:
  explicit Child(const char* role, const std::string& program = default_worker_program)
      : Child(program, std::vector{"tilesmith", role}) {}
  // Any program that speaks as serve() does. The first argument is its name.
  Child(const std::string& program, std::vector<const char*> arguments);
  ~Child();  // Kills it, and returns once it is gone.
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Throws ChildDied or ChildStalled, after which the child is of no more use.
  std::string ask(std::string_view request, std::optional<Seconds> limit,
                  const Heartbeat& heartbeat);

 private:
  int reap();

  pid_t process_ = 0;  // 0 once it has ended, with `status_`.
  int status_ = 0;
  int socket_ = -1;
};

// The child's side: answers requests until the parent has no more.
// One that `runs_tools` takes them with it when the parent dies.
void serve(const std::function<std::string(const std::string&)>& answer, bool runs_tools = false);

}  // namespace tilesmith
