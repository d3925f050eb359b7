#include "tuner/capture/buffer_keys.hpp"

#include <fmt/format.h>

#include "support/lists.hpp"

namespace tilesmith::capture {
namespace {

bool is_one_value(std::string_view bytes, const ElementType& type) {
  const std::size_t width = type.bytes;
  return bytes.size() > width && bytes.substr(width) == bytes.substr(0, bytes.size() - width);
}

bool is_zeroed_output(const SavedBuffer& buffer) {
  return buffer.is_output() && buffer.before.find_first_not_of('\0') == std::string_view::npos;
}

// Integers may be indices, and a short array may hold settings.
bool may_be_drawn(const SavedBuffer& buffer) {
  constexpr Integer least_elements = 16;
  return buffer.is_real() && buffer.variable.empty() && buffer.count() >= least_elements &&
         is_one_value(buffer.before, buffer.type) && !is_zeroed_output(buffer);
}

// As in a benchmark that fills its inputs with ones. A kernel could then read any element.
bool answers_tell_nothing(const std::vector<SavedBuffer>& buffers) {
  return std::ranges::all_of(buffers, [](const SavedBuffer& each) {
    return !each.is_output() || is_one_value(each.after, each.type);
  });
}

// Nothing shows what a kernel reads. An input that has its allocation to itself is most likely read
// whole, and so is a kernel's only buffer.
std::string bytes_key(const std::vector<SavedBuffer>& buffers) {
  Integer bytes = 0;
  std::vector<std::string> left_out;
  for (const SavedBuffer& each : buffers) {
    bytes += each.change.elements * each.type.bytes;
    if (each.is_shared) {
      left_out.push_back(each.name);
    } else if (!each.is_output() || (buffers.size() == 1 && !is_zeroed_output(each))) {
      bytes += std::ssize(each.before);
    }
  }
  return fmt::format(
      "bytes: {}  # The inputs, and what changed.{}\n", bytes,
      left_out.empty() ? "" : fmt::format(" Add what is read of {}.", fmt::join(left_out, ", ")));
}

std::string promises(const SavedBuffer& buffer) {
  if (buffer.before == buffer.after) return "";
  if (!buffer.is_output()) return ", output: true, unchecked: true";
  const std::string& tolerance = buffer.change.tolerance;
  return ", output: true" + (tolerance.empty() ? "" : ",\n      tolerance: " + tolerance);
}

}  // namespace

BufferKeys describe_buffers(const std::vector<SavedBuffer>& buffers, const std::string& folder,
                            Reporter& reporter) {
  const bool is_weak = answers_tell_nothing(buffers);
  const auto drawn = transformed(filtered(buffers, may_be_drawn), &SavedBuffer::name);
  BufferKeys result{"buffers:\n", !is_weak || drawn.empty()};
  std::vector<std::string> answers;
  for (const SavedBuffer& each : buffers) {
    std::string fill = fmt::format("{{file: {}/{}}}", folder, array_file(each, false));
    if (is_weak && is_zeroed_output(each)) fill = "0";
    if (is_weak && may_be_drawn(each)) fill = "{uniform: [0.5, 1.5]}";
    result.text += fmt::format("  {}: {{type: {}, columns: {}, fill: {}{}}}\n", each.name,
                               each.type.name, each.count(), fill, promises(each));
    if (!each.is_output()) continue;
    answers.push_back(fmt::format("{}: {}/{}", each.name, folder, array_file(each, true)));
  }
  if (result.has_answers) {
    result.text += fmt::format("reference: {{files: {{{}}}}}\n", fmt::join(answers, ", "));
  }
  result.text += "awkward_calls: []\n" + bytes_key(buffers);
  const char* const flaw =
      "each output ends as one value throughout, which wrong variants give too";
  if (!result.has_answers) {
    reporter.warn(fmt::format(
        "{}. So the manifest fills {} at random, and the program's own variant is the reference",
        flaw, fmt::join(drawn, " and ")));
  } else if (is_weak && !std::ranges::all_of(buffers, is_zeroed_output)) {
    reporter.warn(fmt::format(
        "{}. Choose another --launch, or give an input another `fill` and remove `reference`",
        flaw));
  }
  return result;
}

}  // namespace tilesmith::capture
