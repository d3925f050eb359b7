#include "tuner/run/execution.hpp"

#include <fmt/format.h>

#include <list>

#include "runtime/notation.hpp"
#include "tuner/run/transfer.hpp"
#include "tuner/worker/fixture.hpp"

namespace tilesmith {

using std::chrono::steady_clock;

void require_room(const Device& device, const Operation& operation, const Scope& problem,
                  Integer workspace_bytes) {
  const double needed = bytes_of_buffers(operation, problem) + as_real(workspace_bytes);
  const double available = as_real(device.free_bytes());
  if (needed <= available) return;
  throw InputError(
      {}, fmt::format("{} is too large for {}: it takes {:.2f} GB, and {:.2f} are free",
                      problem_key(operation.signature, problem), device.info().identity.name,
                      needed / 1e9, available / 1e9));
}

Computed compute(Device& device, const Operation& operation, const Scope& problem,
                 const Executable& executable, Task& task, const std::stop_token& stop) {
  const Node plan = runtime::read_tree(executable.plan);
  Scope call = runtime::with_buffers_at(operation.signature, problem, runtime::aligned_address);
  call["sm_count"] = device.info().identity.sm_count;
  const Integer workspace_bytes = scheduled(plan, call, 0).workspace_bytes;
  require_room(device, operation, problem, workspace_bytes);

  const Memory workspace = device.allocate(workspace_bytes);
  std::vector<Memory> buffers;
  for (const BufferLayout& buffer : operation.buffers) {
    buffers.push_back(device.allocate(static_cast<Integer>(layout_of(buffer, problem).bytes())));
    call[buffer.name] = static_cast<Integer>(buffers.back().address);
  }
  const Code code = device.load(executable.image);
  const Job job = code(scheduled(plan, call, workspace.address).commands);

  const auto start = steady_clock::now();
  for (const BufferLayout& buffer : operation.buffers) {
    if (!task.inputs.contains(buffer.name)) continue;
    upload_rows(device, as_integer(call.at(buffer.name)), layout_of(buffer, call),
                task.inputs.at(buffer.name), usual_piece_bytes, stop);
    task.inputs.erase(buffer.name);
  }
  const auto launch = steady_clock::now();
  device.run(job);
  device.synchronize();
  return {call, buffers, launch - start, steady_clock::now() - launch};
}

Seconds write_outputs(Device& device, const Operation& operation, const Computed& computed,
                      const Task& task, const std::stop_token& stop) {
  const auto start = steady_clock::now();
  const Scope& call = computed.call;
  std::list<OutputFile> files;
  for (const BufferLayout& buffer : operation.buffers) {
    if (!task.outputs.contains(buffer.name)) continue;
    const Output& output = task.outputs.at(buffer.name);
    OutputFile& file = files.emplace_back(output.path);
    download_rows(device, as_integer(call.at(buffer.name)), layout_of(buffer, call), output.write,
                  file, usual_piece_bytes, stop);
    file.close();
  }
  throw_if_stopped(stop);
  for (OutputFile& file : files) file.commit();
  return steady_clock::now() - start;
}

}  // namespace tilesmith
