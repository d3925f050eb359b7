#include "tuner/run/execution.hpp"

#include <fmt/format.h>

#include <list>

#include "runtime/notation.hpp"
#include "tuner/cli/signals.hpp"
#include "tuner/run/transfer.hpp"
#include "tuner/worker/fixture.hpp"

namespace tilesmith {
namespace {

template <class Work>
Seconds time_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::steady_clock::now() - start;
}

void read_inputs(Device& device, const Operation& operation, const Scope& call, Task& task) {
  for (const BufferLayout& buffer : operation.buffers) {
    if (!task.inputs.contains(buffer.name)) continue;
    upload_rows(device, as_integer(call.at(buffer.name)), layout_of(buffer, call),
                task.inputs.at(buffer.name));
    task.inputs.erase(buffer.name);
  }
}

void write_outputs(Device& device, const Operation& operation, const Scope& call,
                   const Task& task) {
  catch_interrupts();  // So that Ctrl-C removes the unfinished files.
  std::list<OutputFile> files;
  for (const BufferLayout& buffer : operation.buffers) {
    if (!task.outputs.contains(buffer.name)) continue;
    const Output& output = task.outputs.at(buffer.name);
    OutputFile& file = files.emplace_back(output.path);
    download_rows(device, as_integer(call.at(buffer.name)), layout_of(buffer, call), output.write,
                  file);
    file.close();
  }
  throw_if_interrupted();
  for (OutputFile& file : files) file.commit();
}

}  // namespace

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

Durations execute(Device& device, const Operation& operation, const Scope& problem,
                  const Executable& executable, Task& task) {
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
  return {time_of([&] { read_inputs(device, operation, call, task); }), time_of([&] {
            device.run(job);
            device.synchronize();
          }),
          time_of([&] { write_outputs(device, operation, call, task); })};
}

}  // namespace tilesmith
