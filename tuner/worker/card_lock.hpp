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
#include <memory>
#include <string>

#include "support/error.hpp"

namespace tilesmith {

class CardLock {
 public:
  // Calls `wait` for as long as another holds the card. A waiter stands in the doorway meanwhile,
  // or a holder that lets go for only microseconds would always get the card back.
  CardLock(const std::string& uuid, const std::function<void()>& wait) {
    const std::shared_ptr<void> doorway = take("tilesmith/doorway/" + uuid, wait);
    card_ = take("tilesmith/card/" + uuid, wait);
  }

 private:
  // The name is ours for as long as the result lives.
  static std::shared_ptr<void> take(const std::string& name, const std::function<void()>& wait) {
    const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    std::shared_ptr<void> owner(nullptr, [descriptor](void*) { close(descriptor); });
    sockaddr_un address{AF_UNIX};
    const std::size_t length = 1 + name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    while (bind(descriptor, reinterpret_cast<const sockaddr*>(&address),
                offsetof(sockaddr_un, sun_path) + length) != 0) {
      if (errno != EADDRINUSE)
        throw JobError(std::string("cannot lock the card: ") + std::strerror(errno));
      wait();
    }
    return owner;
  }

  std::shared_ptr<void> card_;
};

}  // namespace tilesmith
