// Keeps every other tilesmith on this machine off one card.
//
// The lock is a name in Linux's abstract namespace of sockets, to which nothing ever connects.
// Unlike a file, a name has no owner or permissions, leaves nothing behind, and is the same for
// jobs that each have a private /tmp. It is free again once its holder ends, however that happens.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <functional>
#include <string>

#include "support/error.hpp"

namespace tilesmith {

class CardLock {
 public:
  // Calls `wait` for as long as another holds the card. A waiter stands in the doorway meanwhile,
  // or a holder that lets go for only microseconds would always get the card back.
  CardLock(const std::string& uuid, const std::function<void()>& wait) {
    const Socket doorway;
    while (!doorway.take("tilesmith/doorway/" + uuid)) wait();
    while (!card_.take("tilesmith/card/" + uuid)) wait();
  }

 private:
  class Socket {
   public:
    Socket() = default;
    ~Socket() { close(descriptor_); }
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;

    bool take(const std::string& name) const {
      sockaddr_un address{AF_UNIX};
      const std::size_t length = 1 + name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
      if (bind(descriptor_, reinterpret_cast<const sockaddr*>(&address),
               offsetof(sockaddr_un, sun_path) + length) == 0) {
        return true;
      }
      if (errno == EADDRINUSE) return false;
      throw JobError(std::string("cannot lock the card: ") + std::strerror(errno));
    }

   private:
    int descriptor_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  };

  Socket card_;
};

}  // namespace tilesmith
