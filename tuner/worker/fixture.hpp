// A test case in device memory. All its buffers lie in one arena, with poison between them:
//
//   | gap | input | gap | input | wide gap | output | wide gap |
//
// The pristine arena is never given to a variant. After a run on a working copy, the outputs must
// match the reference and every other byte must match the pristine arena: that one comparison
// covers the inputs, the rows' padding and the guard bands.
#pragma once

#include <string>
#include <vector>

#include "runtime/plan.hpp"
#include "tuner/worker/free_order.hpp"
#include "tuner/worker/harness.hpp"
#include "tuner/worker/protocol.hpp"

namespace tilesmith {

inline constexpr unsigned char poison = 0xFF;  // NaN in every floating-point type.

// The device has less memory free than a fixture needs. Nothing was allocated.
struct NoRoom : DeviceError {
  using DeviceError::DeviceError;
};

// Throws DeviceError if the plan does not admit the call.
runtime::Schedule scheduled(runtime::Plan& plan, const Scope& call, Address workspace);

class Fixture {
 public:
  // Makes the inputs. `spare_bytes` of the device's memory must be free besides.
  Fixture(const Harness& harness, TestCase test, Integer spare_bytes = 0);

  // The call on a working copy.
  Scope call(Integer copy) const;
  Address arena(Integer copy) const { return working_.address + copy * pristine_.bytes; }
  Integer arena_bytes() const { return pristine_.bytes; }
  static constexpr Integer gap = 4 << 10;  // Before an input, so also at an arena's start.

  // The kernel that a call on a working copy follows, in the mode after_writer.
  Job writer(Integer copy) const;

  Integer buffer_bytes() const;
  bool updates_in_place() const;

  // Returns true if the copies have moved, which voids the calls made before.
  bool reserve_copies(Integer count);

  void restore(Integer copy) const;
  void restore_outputs(Integer copy) const;

  // Puts zeros, or random bits, in place of the poison in the outputs that a call must not read.
  void soil_outputs(Integer copy, bool zeros) const;

  // Judges a working copy by the answers that a Reference has given, and restores its outputs.
  Verdict inspect(Integer copy, Sample sample = {}) const;

  Weakness weakness;  // Found with the answers, under Demand::telling.

 private:
  friend class Reference;

  struct Buffer : BufferCase {
    bool is_written_before = false;
    Integer start = 0;     // In an arena.
    Expectation expected;  // Only an output's has values.
  };

  Scope call_at(Address arena) const;
  void make_inputs(Address arena, std::uint64_t seed) const;
  void run(const Executable& program, const Scope& call) const;
  void upload(const Array& array, Address target, const BufferCase& layout) const;
  void assign_duties(Buffer& output) const;
  void sort_outputs(Integer copy) const;
  std::string describe_mismatch(const Buffer& buffer, const Findings& findings) const;
  std::string describe_change(Integer offset) const;

  const Harness& harness_;
  TestCase test_;
  std::vector<Buffer> buffers_;                  // In an arena's order.
  std::map<std::string, RecordRanges> movable_;  // By output, where its ends must stay in place.
  Memory pristine_;
  Memory working_;
};

}  // namespace tilesmith
