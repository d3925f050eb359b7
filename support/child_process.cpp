#include "support/child_process.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>

#include "support/error.hpp"

namespace tilesmith {
namespace {

constexpr int starved_status = 75;  // EX_TEMPFAIL

bool is_starved(int wait_status) {
  return WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == starved_status;
}

std::string cause_of_death(int wait_status) {
  if (WIFSIGNALED(wait_status)) return strsignal(WTERMSIG(wait_status));
  if (is_starved(wait_status)) return "out of memory";
  return fmt::format("exit status {}", WEXITSTATUS(wait_status));
}

// `transfer` is send or recv, either of which may move only a part.
bool transfer_all(auto transfer, int socket, auto* data, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t moved = transfer(socket, data + done, size - done, MSG_NOSIGNAL);
    if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(moved, 0);
  }
  return true;
}

bool send_message(int socket, std::string_view message) {
  const auto size = static_cast<std::uint32_t>(message.size());
  return transfer_all(send, socket, reinterpret_cast<const char*>(&size), sizeof size) &&
         transfer_all(send, socket, message.data(), message.size());
}

std::optional<std::string> receive_message(int socket) {
  std::uint32_t size = 0;
  if (!transfer_all(recv, socket, reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string message(size, '\0');
  if (!transfer_all(recv, socket, message.data(), size)) return std::nullopt;
  return message;
}

}  // namespace

ChildDied::ChildDied(int wait_status)
    : std::runtime_error(cause_of_death(wait_status)),
      killed(is_starved(wait_status) ||
             (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL)) {}

// The socket is the child's standard input. Its standard output joins standard error, so that a
// kernel's printf stays out of the results.
Child::Child(const std::string& program, std::vector<const char*> arguments) {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    throw JobError("cannot start a worker: {}", std::strerror(errno));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, sockets[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  arguments.push_back(nullptr);
  const int error = posix_spawnp(&process_, program.c_str(), &actions, &attributes,
                                 const_cast<char* const*>(arguments.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(sockets[1]);
  socket_ = sockets[0];
  if (error != 0) {
    close(socket_);
    throw JobError("cannot start a worker: {}: {}", program, std::strerror(error));
  }
}

Child::~Child() {
  reap();
  close(socket_);
}

int Child::reap() {
  if (process_ == 0) return status_;
  kill(-process_, SIGKILL);
  while (waitpid(process_, &status_, 0) < 0 && errno == EINTR) {
  }
  process_ = 0;
  return status_;
}

std::string Child::ask(std::string_view request, std::optional<Seconds> limit,
                       const Heartbeat& heartbeat) {
  using Clock = std::chrono::steady_clock;
  if (process_ == 0 || !send_message(socket_, request)) throw ChildDied(reap());
  const Clock::time_point start = Clock::now();
  // The socket is looked at once more after the limit, in case this process was the one held up.
  bool overdue = false;
  for (pollfd waiting{socket_, POLLIN, 0}; poll(&waiting, 1, overdue ? 0 : 50) <= 0;) {
    if (overdue) {
      reap();
      throw ChildStalled(fmt::format("no answer after {:.3g} s", limit->count()));
    }
    heartbeat();
    overdue = limit && Clock::now() - start > *limit;
  }
  if (std::optional<std::string> reply = receive_message(socket_)) return std::move(*reply);
  throw ChildDied(reap());
}

void serve(const std::function<std::string(const std::string&)>& answer, bool runs_tools) {
  // Only SIGKILL is sure to end a process that waits in a GPU's driver, but it ends no other.
  if (runs_tools) std::signal(SIGUSR1, [](int) { kill(-getpid(), SIGKILL); });
  prctl(PR_SET_PDEATHSIG, runs_tools ? SIGUSR1 : SIGKILL);
  // The parent may have died before that, and left a request.
  if (pollfd parent{STDIN_FILENO, 0, 0}; poll(&parent, 1, 0) > 0) return;
  // A batch system signals every process of a job. The parent decides when its workers stop;
  // otherwise it would blame a variant for the death.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGTTOU}) std::signal(signal, SIG_IGN);
  // A worker ends by being killed, which would lose whatever a kernel's printf left in the buffer.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  // An exception would not do: where it cannot be caught, it would pass for a crash.
  std::set_new_handler([] { _exit(starved_status); });
  const rlimit no_core_dumps{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  while (const std::optional<std::string> request = receive_message(STDIN_FILENO)) {
    if (!send_message(STDIN_FILENO, answer(*request))) return;
  }
}

}  // namespace tilesmith
