// The tuner as a library: tune, query and export. It prints nothing and handles no signals. Kernels
// are compiled and run in other processes, so a bad one cannot bring the caller down.
//
// A mistake in the arguments or files throws InputError. Any other failure is a std::runtime_error.
#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "support/error.hpp"
#include "support/reporter.hpp"

// The CMake target defines this as the program that came with the library.
#ifndef TILESMITH_PROGRAM
#define TILESMITH_PROGRAM "tilesmith"
#endif

namespace tilesmith {

// Values by name, written as on the command line: {{"m", "4096"}, {"dtype", "f16"}}.
using NamedValues = std::map<std::string, std::string>;

struct TuneOptions {
  std::string target;    // A campaign file, or an operation's name or file.
  NamedValues fields;    // An operation's problem, and any parameters to pin.
  NamedValues settings;  // A campaign file's keys, such as "budget". These take precedence.
  std::vector<std::string> families;  // Names or manifests. By default, all.
  std::string database = "tilesmith.db";
  std::string device;  // As for --device: "host", "cuda:0,1" or "all". By default, the first GPU.
  unsigned jobs = 0;   // Compilations at once. By default, one for each core.
  unsigned seed = 0;
  std::string program = TILESMITH_PROGRAM;  // The worker processes run it. A bare name uses $PATH.
};

// Which of a database's results. Only the operation is required.
struct Query {
  std::string operation;  // Its name or file.
  NamedValues fields;     // Only problems with these values.
  std::string database = "tilesmith.db";
  std::string backend;    // "cuda", "hip" or "host".
  std::string timing;     // "after_writer", "cold" or "warm".
  std::string objective;  // "time" or "energy".
};

// A variant on a problem.
struct VariantResult {
  std::string problem;  // Its key, such as "m=16 n=64 k=1024 dtype=f32".
  std::string device;
  std::string timing;
  std::string family;
  NamedValues parameters;
  std::optional<double> ms;      // Nothing if it was not timed on this problem.
  std::optional<double> joules;  // Of a call, if that was measured too.
  std::string objective;
};

struct Winner : VariantResult {
  std::string match;  // "exact", "portfolio", "nearest", "general" or "untuned".
  std::string stale;  // Why it is no longer current, if so.
};

struct TrialResult : VariantResult {
  std::string stage;
  std::string outcome;  // "ok", or the kind of failure.
  std::string reason;
};

struct Tuned {
  std::vector<Winner> winners;  // In the campaign's order.
  std::size_t missing = 0;      // Problems with no winner. The reporter has heard why.
};

struct ExportOptions {
  std::string operation;
  std::string database = "tilesmith.db";
  std::string backend;
  std::string timing;
  std::string form = "launcher";  // Or "constants".
  std::string cpp_namespace;
  bool skip_stale = false;
  std::string objective;  // By default time, unless only energy has winners.
};

// When asked to stop, it stores the trials so far and throws Stopped. The same call resumes.
Tuned tune(const TuneOptions& options, Reporter& reporter, const std::stop_token& stop = {});

// The winners that match. A problem that has every size given and was not tuned gets the nearest.
std::vector<Winner> best(const Query& query);

// Problem by problem, the oldest first.
std::vector<TrialResult> trials(const Query& query);

// The text of a C++ header.
std::string export_header(const ExportOptions& options, Reporter& reporter);

}  // namespace tilesmith
