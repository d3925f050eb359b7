// One call of a kernel on a user's files. The words of `tilesmith run` become a task, through the
// operation's own format or with an .npy file for each buffer. The device is open in this process,
// so that the data need not pass through a worker.
#pragma once

#include "support/child_process.hpp"
#include "tuner/campaign/campaign.hpp"
#include "tuner/catalog/catalog.hpp"
#include "tuner/formats/format.hpp"
#include "tuner/worker/protocol.hpp"

namespace tilesmith {

struct TaskWords {
  std::vector<std::string> words;    // INPUT OUTPUT, BUFFER=FILE and FIELD=VALUE, in any order.
  std::vector<std::string> outputs;  // [BUFFER=]FILE
  std::map<std::string, std::string> options;  // Of formats, by flag.
};

// Its fields are a whole, legal problem, and its outputs can be written. Throws InputError. It may
// refer to `reporter`.
Task read_task(const Operation& operation, const TaskWords& given, const std::string& database,
               Reporter& reporter);

inline constexpr const char* brief_budget = "3s";

// `problem`, or a smaller one if a call of it would take too long. Sizes keep their remainders by
// powers of two as far as they can, so that the winner's guards admit `problem` too.
Scope brief_problem(const Operation& operation, const Scope& problem, const DeviceInfo& device);

struct ProvidedKernel {
  std::unique_ptr<Device> device;  // Open in this process.
  ResolvedKernel kernel;
};

// If no winner serves the problem, `tune` is given a brief campaign for the request's database,
// while the device is closed. Throws JobError if even that gives no kernel.
ProvidedKernel provide_kernel(const Operation& operation, const Scope& problem,
                              CampaignRequest request,
                              const std::function<void(const Campaign&)>& tune, Reporter& reporter);

// A call whose results are on the device.
struct Computed {
  Scope call;  // With the buffers' addresses.
  std::vector<Memory> buffers;
  Seconds reading{0};
  Seconds computing{0};
};

// Lets go of each input once it is on the device.
Computed compute(Device& device, const Operation& operation, const Executable& executable,
                 Task& task, const std::stop_token& stop);

// No output appears until all are complete. Returns the time that it took.
Seconds write_outputs(Device& device, const Operation& operation, const Computed& computed,
                      const Task& task, const std::stop_token& stop);

struct RowLayout {
  ElementType type;
  Integer rows = 0;
  Integer columns = 0;
  Integer pitch = 0;

  // Real, since that of a problem which is about to be refused may pass 2^63.
  double bytes() const { return as_real(rows) * as_real(pitch) * as_real(type.bytes); }
};

inline constexpr Integer usual_piece_bytes = 16 << 20;

// A piece has at least one row.
void upload_rows(Device& device, Address target, const RowLayout& layout, const ReadRows& read,
                 Integer piece_bytes = usual_piece_bytes, const std::stop_token& stop = {});
void download_rows(Device& device, Address source, const RowLayout& layout, const WriteRows& write,
                   OutputFile& file, Integer piece_bytes = usual_piece_bytes,
                   const std::stop_token& stop = {});

}  // namespace tilesmith
