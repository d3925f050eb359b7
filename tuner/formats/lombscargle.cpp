// A light curve in, and its periodogram out.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <numbers>
#include <numeric>

#include "support/lists.hpp"
#include "support/npy.hpp"
#include "tuner/formats/format.hpp"
#include "tuner/formats/light_curve.hpp"

namespace tilesmith {
namespace {

// In the user's unit. A range is never listed, since it may prove too large for the device.
struct Frequencies {
  Integer count = 0;
  bool even = false;
  std::function<double(Integer)> at;
};

Frequencies frequency_range(const std::string& text) {
  const Location flag{"--frequencies"};
  const std::vector<double> numbers = transformed(
      split_cells(text, ':'), [](const auto& cell) { return parse_number(cell).value_or(NAN); });
  if (numbers.size() != 3 || !std::isfinite(numbers[1] - numbers[0])) {
    throw InputError(flag, "'{}' is neither FIRST:LAST:COUNT nor a file", text);
  }
  const double count = numbers[2];
  if (count != std::floor(count) || count < 1 || count > 0x1p53) {
    throw InputError(flag, "the third number is a count, and must be a positive integer");
  }
  const double step = count > 1 ? (numbers[1] - numbers[0]) / (count - 1) : 0;
  return {static_cast<Integer>(count), true,
          [first = numbers[0], step](Integer index) { return first + as_real(index) * step; }};
}

Frequencies frequency_list(const std::string& path) {
  const Array array = read_numbers(path);
  const Integer count = element_count(array.shape);
  if (count > 1 && std::ranges::max(array.shape) < count) {
    throw InputError(
        {path},
        "expected one column or one row of frequencies, with decimal points; found the shape " +
            shape_text(array.shape));
  }
  return {count, false, [list = array.reals()](Integer index) { return list[index]; }};
}

// SciPy's defaults are ours, though they fit no constant term. `chosen` is whether `precenter` was.
void warn_of_offset(const Scope& fields, bool chosen, const std::vector<double>& values,
                    Reporter& reporter) {
  const auto is_set = [&](const char* name) {
    return fields.contains(name) && is_true(fields.at(name));
  };
  const auto [least, most] = std::ranges::minmax(values);
  if (is_set("normalize") && least == most && (most == 0 || is_set("precenter"))) {
    reporter.warn("the values do not vary, so the normalised powers are NaN");
  }
  const double mean = std::reduce(values.begin(), values.end()) / as_real(std::ssize(values));
  if (!chosen && std::abs(mean) > most - least) {
    reporter.warn(fmt::format(
        "the values' mean of {:.6g} will hide their variation; precenter=1 subtracts it", mean));
  }
}

WriteRows csv_writer(const char* heading, Frequencies frequencies) {
  return [heading, frequencies = std::move(frequencies)](const Rows& rows, OutputFile& file) {
    file.write(fmt::format("{},power\n", heading));
    for (Integer i = 0; i < rows.size(); ++i) {
      file.write(rows.type.name == "f32"
                     ? fmt::format("{},{}\n", frequencies.at(i), rows.as<float>()[i])
                     : fmt::format("{},{}\n", frequencies.at(i), rows.as<double>()[i]));
    }
  };
}

Task read_task(const FormatRequest& request, Reporter& reporter) {
  const std::string unit = request.option("--unit", "radians");
  require_known({"--unit"}, "unit", unit, {"radians", "cycles"});
  const double radians = unit == "cycles" ? 2 * std::numbers::pi : 1;
  const std::string text = request.option("--frequencies");
  if (text.empty())
    throw InputError({}, "add --frequencies FIRST:LAST:COUNT, or --frequencies FILE");
  std::error_code absent;
  const Frequencies frequencies =
      std::filesystem::exists(text, absent) ? frequency_list(text) : frequency_range(text);
  LightCurve curve = read_light_curve(request.input, request.option("--columns"),
                                      request.option("--where"), reporter);
  warn_of_offset(request.fields, request.fields.contains("precenter"), curve.values, reporter);

  const Integer samples = std::ssize(curve.times);
  Task task{{{"samples", samples}, {"frequencies", frequencies.count}}};
  if (!request.fields.contains("spacing"))
    task.fields["spacing"] = frequencies.even ? "even" : "any";
  task.inputs["times"] =
      rows_of(make_array(request.input, "f64", {samples}, std::move(curve.times)));
  task.inputs["values"] =
      rows_of(make_array(request.input, "f64", {samples}, std::move(curve.values)));
  task.inputs["omega"] = [=](const Rows& rows) {
    Integer index = 0;
    for (double& omega : rows.as<double>()) omega = radians * frequencies.at(index++);
  };
  task.outputs["power"] = {
      request.output,
      extension_of(request.output) == ".npy"
          ? npy_writer({frequencies.count})
          : csv_writer(unit == "cycles" ? "frequency" : "angular_frequency", frequencies)};
  return task;
}

void check_arrays(const Scope& problem, const Arrays& inputs, Reporter& reporter) {
  for (const auto& input : inputs) require_finite(input.second);
  const Array& times = inputs.at("times");
  if (times.type.name == "f32") warn_of_coarse_times(times.origin, times.reals(), reporter);
  warn_of_offset(problem, is_true(problem.at("precenter")), inputs.at("values").reals(), reporter);
}

}  // namespace

FileFormat lombscargle_format() {
  return {"lombscargle",
          read_task,
          check_arrays,
          {{"--frequencies", "RANGE|FILE",
            "FIRST:LAST:COUNT, evenly spaced, or a file that lists them"},
           {"--unit", "radians|cycles", "Of the frequencies, per unit of time (radians)"},
           {"--columns", "TIME,VALUE", "The light curve's, by name or number (by the header)"},
           {"--where", "CONDITION", "Only these rows of the light curve, as in \"band == 'r'\""}}};
}

}  // namespace tilesmith
