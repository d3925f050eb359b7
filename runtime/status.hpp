// How an exported header reports a failure: exceptions end here, as a status and a message.
#pragma once

#include <array>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "runtime/shared_library.hpp"
#include "runtime/signature.hpp"

namespace tilesmith::runtime {

enum class Status {
  ok,
  invalid_argument,     // The operation does not allow this call.
  no_device,            // There is no driver, or no device.
  no_kernel,            // Nothing here runs on this architecture with these attributes.
  workspace_too_small,  // Smaller than workspace_size() asks for.
  launch_failed,        // The driver refused.
};

// The cause of the calling thread's last failure. It has no destructor, so it lasts through exit.
inline std::array<char, 512>& last_failure() {
  static thread_local std::array<char, 512> message{};
  return message;
}

struct Refusal : std::runtime_error {
  Refusal(Status code, const std::string& message) : std::runtime_error(message), status(code) {}
  Status status;
};

template <class Action>
Status reporting(const Action& action) {
  const auto failed = [](Status status, const std::exception& error) {
    std::snprintf(last_failure().data(), last_failure().size(), "%s", error.what());
    return status;
  };
  try {
    action();
    return Status::ok;
  } catch (const Refusal& error) {
    return failed(error.status, error);
  } catch (const IllegalCall& error) {
    return failed(Status::invalid_argument, error);
  } catch (const FormulaError& error) {
    return failed(Status::invalid_argument, error);
  } catch (const Unavailable& error) {
    return failed(Status::no_device, error);
  } catch (const std::exception& error) {
    return failed(Status::launch_failed, error);
  }
}

}  // namespace tilesmith::runtime
