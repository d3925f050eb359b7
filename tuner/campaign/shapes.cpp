#include "tuner/campaign/shapes.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <filesystem>
#include <map>

#include "generator/t1/t1.hpp"
#include "support/csv.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"
#include "tuner/campaign/campaign.hpp"
#include "tuner/catalog/overwrite.hpp"
#include "tuner/formats/call_log.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t most_mebibytes = 1024;
// Of the budget: even a rare problem needs a search, and a longer one finds little more.
constexpr double least_factor = 0.2;
constexpr double most_factor = 10;

struct Calls {
  Integer count = 0;
  Location first;

  void add(const Calls& more) {
    if (count == 0) first = more.first;
    count += more.count;
  }
};

struct Tally {
  std::map<std::pair<std::string, std::vector<std::string>>, Calls> calls;  // By operation, fields.
  std::map<std::string, Calls> remarks;
  // The first operation that is built in, since a program's own line may look like a call of any
  // other. Failing that, the first.
  Setting first;
};

struct Shape {
  std::string key;
  Calls calls;
  double seconds = 0;  // Of all its calls.
};

void read_log(const std::string& path, Tally& tally, Reporter& reporter) {
  const std::string text = read_text_file(path, most_mebibytes);
  const auto is_built_in = [names = builtin_operations()](const std::string& name) {
    return std::ranges::count(names, name) > 0;
  };
  Location where{path};
  bool has_calls = false;
  for (std::string_view rest = text; !rest.empty();) {
    ++where.line;
    const auto call = read_logged_call(take_line(rest));
    if (!call) continue;
    has_calls = true;
    const Calls calls{call->count, where};
    if (!call->left_out.empty()) {
      tally.remarks["left out: " + call->left_out].add(calls);
      continue;
    }
    if (call->has_epilogue) tally.remarks["kept, but without the bias or activation"].add(calls);
    if (tally.calls.empty() || (!is_built_in(tally.first.text) && is_built_in(call->operation))) {
      tally.first = {"operation", call->operation, where};
    }
    tally.calls[{call->operation, call->fields}].add(calls);
  }
  if (!has_calls) reporter.warn(path + ": no line is a logged call");
}

// Those that take most time come first.
std::vector<Shape> merge_calls(Tally& tally, const Operation& operation) {
  std::map<std::string, Shape> by_key;
  for (const auto& [call, calls] : tally.calls) {
    const auto& [name, fields] = call;
    if (name != operation.name()) {
      tally.remarks[fmt::format("left out: {:.80} needs its own campaign, by --operation", name)]
          .add(calls);
      continue;
    }
    try {
      const Scope problem = read_problem(operation.signature, read_settings(fields), {});
      const double seconds = rough_seconds(operation, problem);
      const std::string key = problem_key(operation.signature, problem);
      Shape& shape = by_key.try_emplace(key, Shape{key}).first->second;
      shape.calls.add(calls);
      shape.seconds += seconds * static_cast<double>(calls.count);
    } catch (const InputError& error) {
      tally.remarks[fmt::format("left out: {}", error.what())].add(calls);
    }
  }
  std::vector<Shape> shapes = transformed(by_key, [](const auto& each) { return each.second; });
  std::ranges::stable_sort(shapes, std::greater(), &Shape::seconds);
  return shapes;
}

double seconds_of(const std::vector<Shape>& shapes) {
  double sum = 0;
  for (const Shape& shape : shapes) sum += shape.seconds;
  return sum;
}

// As the campaign file must name it.
std::string operation_from(const std::string& output, const std::string& operation) {
  namespace fs = std::filesystem;
  if (!looks_like_path(operation)) return operation;
  const fs::path folder = fs::absolute(output).lexically_normal().parent_path();
  const std::string path = fs::absolute(operation).lexically_normal().lexically_relative(folder);
  return "'./" + boost::replace_all_copy(path, "'", "''") + "'";
}

std::string problem_lines(const std::vector<Shape>& shapes, double all_seconds) {
  const double mean = seconds_of(shapes) / static_cast<double>(shapes.size());
  std::string lines;
  for (const auto& [key, calls, seconds] : shapes) {
    lines += "  - {";
    for (const Setting& field : split_key(key)) lines += field.name + ": " + field.text + ", ";
    const double factor = std::min(least_factor + (1 - least_factor) * seconds / mean, most_factor);
    lines += fmt::format("budget_factor: {:.2g}}}  # {} call(s), {:.1f}% of the time\n", factor,
                         calls.count, 100 * seconds / all_seconds);
  }
  return lines;
}

}  // namespace

std::string campaign_from_logs(const ShapesRequest& request, Reporter& reporter) {
  // A log may have any name, and a campaign may have been edited.
  if (request.output != "-") check_new_output(request.output);
  Tally tally;
  for (const std::string& log : request.logs) read_log(log, tally, reporter);
  const std::string name = request.operation.empty() ? tally.first.text : request.operation;
  if (name != request.operation) require_builtin(name, tally.first.where);
  std::vector<Shape> shapes;
  if (!name.empty()) shapes = merge_calls(tally, open_operation(name));
  const double all_seconds = seconds_of(shapes);
  for (; std::ssize(shapes) > request.top; shapes.pop_back()) {
    tally.remarks[fmt::format("left out: not among the --top {} in time", request.top)].add(
        shapes.back().calls);
  }
  for (const auto& [remark, calls] : tally.remarks) {
    reporter.warn(fmt::format("{} call(s) {}, as at {}:{}", calls.count, remark, calls.first.file,
                              calls.first.line));
  }
  if (shapes.empty()) throw JobError("the logs have no call that can be tuned");
  reporter.note(fmt::format("{} problem(s), with {:.1f}% of the time of the calls that {} can make",
                            shapes.size(), 100 * seconds_of(shapes) / all_seconds, name));
  return fmt::format("operation: {}\nproblems:\n{}", operation_from(request.output, name),
                     problem_lines(shapes, all_seconds));
}

}  // namespace tilesmith
