// Runs a fixture's reference: once for the answers, and on other inputs to learn how far those can
// be trusted.
#pragma once

#include "tuner/worker/fixture.hpp"

namespace tilesmith {

class Reference {
 public:
  Reference(Fixture& fixture, const Executable& program);

  // Gives the fixture its answers and their allowances, or throws DeviceError.
  void solve();

 private:
  using Buffer = Fixture::Buffer;

  struct Output {
    const Buffer& buffer;
    Expectation& expected;
    Survey survey;
    Memory other;        // The answer to other inputs.
    bool whole = false;  // Every answer so far was of whole numbers.

    bool is_unchanged() const { return buffer.input && survey.unlike_before == 0; }
  };

  // Whether it can answer other inputs, as files cannot.
  bool computes() const { return !program_.image.empty() || !test_.python_reference.empty(); }

  // In reference.cpp.
  Survey survey(const Output& output, const Memory& values) const;
  void run(bool is_other);
  void run_program(const Scope& call) const;
  void answer();
  void answer_other_inputs() { run(true); }
  bool has_moved(const Output& output) const;
  void draw_inputs(std::uint64_t draw) const;
  bool change_inputs(Address arena, const Change& change);
  bool answer_changed_inputs(const Change& change);
  void answer_for_signs();
  void answer_for_sparse_inputs();
  int measure_motions();
  std::vector<double> differences(const Output& output) const;
  void derive_allowances();

  // In reference_checks.cpp.
  void require_no_nans() const;
  void require_within_bounds();
  bool changes_last_element(const Output& output);
  void require_changed_throughout();
  void require_tail_read(const Buffer& buffer);
  bool depends_on_inputs(const Output& output);
  bool only_reorders();
  Weakness weakness();

  Fixture& fixture_;
  const Executable& program_;  // Empty if files or a Python function have the answers.
  const Harness& harness_ = fixture_.harness_;
  Device& device_ = harness_.device();
  const TestCase& test_ = fixture_.test_;
  std::vector<Output> outputs_;  // Those that are checked.
  std::string with_blank_end_;   // One whose free order would hide a misplaced write.
  std::uint64_t changes_ = 0;
  double thinned_by_ = 1;
};

}  // namespace tilesmith
