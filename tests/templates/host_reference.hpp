// For tests that compare an operation's reference with plain C++.
#pragma once

#include <map>

#include "generator/manifest/operation.hpp"
#include "runtime/plan.hpp"
#include "tests/common/program.hpp"
#include "tuner/backend/host/host.hpp"

namespace tilesmith::test {

// Runs it on the host, in the caller's memory. Each distinct source is compiled once.
inline void run_reference(const Operation& operation, Scope call,
                          const std::map<std::string, const void*>& buffers) {
  const Instance instance = instantiate(
      operation.reference, {}, {&operation.signature, call, {"host", host_architecture(), 1}});
  static std::map<std::string, Compilation> compilations;
  const auto [found, is_new] = compilations.try_emplace(instance.source.text);
  Compilation& compilation = found->second;
  if (is_new) compilation = make_host_compiler()->compile(instance.source, "");
  REQUIRE_MESSAGE(compilation.ok(), compilation.log);

  for (const auto& [name, start] : buffers) call[name] = reinterpret_cast<Integer>(start);
  call["sm_count"] = Integer{1};
  const std::unique_ptr<Device> device = open_host_device(0);
  const Code code = device->load(compilation.image);
  device->run(code(runtime::schedule(instance.plan, call, 0).value().commands));
}

}  // namespace tilesmith::test
