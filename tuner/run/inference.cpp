#include "tuner/run/inference.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/npy.hpp"

namespace tilesmith {
namespace {

// A buffer's axes are its rows and its columns, and a product of names is an axis for each: `rows:
// b, columns: n * d` has three. A single row is no axis.
std::vector<Node> axes_of(const BufferLayout& buffer) {
  std::vector<Node> axes;
  const std::function<void(const Node&)> add = [&](const Node& node) {
    const auto is_factor = [](const Node& each) {
      return each.op == Op::name || each.op == Op::multiply;
    };
    if (node.op != Op::multiply || !std::ranges::all_of(node.children, is_factor)) {
      return axes.push_back(node);
    }
    for (const Node& factor : node.children) add(factor);
  };
  if (to_notation(buffer.rows.tree) != to_notation(literal(Integer{1}))) add(buffer.rows.tree);
  add(buffer.columns.tree);
  return axes;
}

struct Equation {
  const BufferLayout* buffer;
  Node axis;
  Integer length;
};

// The last axes pair up, as in NumPy. The buffer's first takes all that the array has left, and is
// 1 if that is nothing. An array of one axis is the buffer laid flat.
void add_equations(const BufferLayout& buffer, Shape shape, std::vector<Equation>& equations) {
  std::vector<Node> axes = axes_of(buffer);
  if (shape.size() == 1) axes = {operation(Op::multiply, {buffer.rows.tree, buffer.columns.tree})};
  if (shape.size() < axes.size()) shape.insert(shape.begin(), axes.size() - shape.size(), 1);
  for (; axes.size() > 1; axes.pop_back(), shape.pop_back()) {
    equations.push_back({&buffer, axes.back(), shape.back()});
  }
  equations.push_back({&buffer, axes[0], element_count(shape)});
}

// The least value of `name` at which a growing formula reaches `length`.
Integer least_reaching(const Node& formula, const std::string& name, Integer length) {
  Integer low = 1;
  for (Integer high = Integer{1} << 48; low < high;) {
    const Integer middle = (low + high) / 2;
    const Node value = fold(formula, {{name, middle}});  // An overflow stays unfolded.
    if (value.op == Op::literal && as_real(value.value) < as_real(length)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Sets each name that is the last unknown of an equation, and has one solution there.
void solve(const std::vector<Equation>& equations, Scope& fields) {
  for (std::size_t known = SIZE_MAX; std::exchange(known, fields.size()) != fields.size();) {
    for (const Equation& equation : equations) {
      const Node formula = fold(equation.axis, fields);
      const std::set<std::string> unknowns = names_in(formula);
      if (unknowns.size() != 1) continue;
      const std::string& name = *unknowns.begin();
      const Integer value = least_reaching(formula, name, equation.length);
      if (least_reaching(formula, name, equation.length + 1) <= value + 1) fields[name] = value;
    }
  }
}

std::string settings_text(const Scope& fields) {
  std::vector<std::string> words;
  for (const auto& [name, value] : fields) words.push_back(name + "=" + to_text(value));
  return fmt::format("{}", fmt::join(words, " "));
}

// One way to set the attributes that the inputs depend on.
struct Reading {
  Scope attributes;
  Scope problem;
  std::string fault;  // Empty if it fits the shapes.
  int conversions = 0;
};

std::vector<Reading> all_readings(const Operation& operation, const Scope& given,
                                  const Arrays& inputs) {
  std::set<std::string> used;
  for (const BufferLayout& buffer : operation.buffers) {
    if (!inputs.contains(buffer.name)) continue;
    for (const Expression* each : {&buffer.type, &buffer.rows, &buffer.columns}) {
      used.merge(names_in(each->tree));
    }
  }
  std::vector<Reading> readings(1);
  for (const runtime::Field& field : operation.signature.fields) {
    if (field.role != Role::attribute || given.contains(field.name) || !used.contains(field.name)) {
      continue;
    }
    std::vector<Reading> longer;
    for (const Reading& reading : readings) {
      for (const Value& choice : field.choices) {
        longer.emplace_back(reading).attributes[field.name] = choice;
      }
    }
    readings = std::move(longer);
  }
  return readings;
}

// Completes `fields`, or says why that cannot be done.
std::string fit(const Operation& operation, const Arrays& inputs,
                const std::vector<Equation>& equations, Scope& fields) {
  solve(equations, fields);
  for (const auto& [buffer, axis, length] : equations) {
    const Node value = fold(axis, fields);
    if (value.op != Op::literal || value.value == Value(length)) continue;
    const Array& array = inputs.at(buffer->name);
    return fmt::format("{} has the shape {}, but with {}, {} is {} x {}", array.origin,
                       shape_text(array.shape), settings_text(fields), buffer->name,
                       to_formula(fold(buffer->rows.tree, fields)),
                       to_formula(fold(buffer->columns.tree, fields)));
  }
  for (const runtime::Field& field : operation.signature.fields) {
    if (field.role != Role::size || fields.contains(field.name)) continue;
    return fmt::format("the files do not decide {0}; add {0}=VALUE", field.name);
  }
  try {
    fields = runtime::complete(operation.signature, fields);
    return "";
  } catch (const runtime::IllegalCall& error) {
    return error.what();
  }
}

InputError ambiguity(std::vector<Reading> readings) {
  const Scope first = readings[0].attributes;
  for (const auto& [name, value] : first) {
    const auto agrees = [&](const Reading& each) { return each.attributes.at(name) == value; };
    if (!std::ranges::all_of(readings, agrees)) continue;
    for (Reading& reading : readings) reading.attributes.erase(name);
  }
  std::string message = "the files fit more than one problem; add one of:";
  for (const Reading& reading : readings) message += "\n  " + settings_text(reading.attributes);
  return {{}, message};
}

}  // namespace

Scope infer_problem(const Operation& operation, const Scope& given, const Arrays& inputs) {
  std::vector<Equation> equations;
  for (const BufferLayout& buffer : operation.buffers) {
    if (inputs.contains(buffer.name))
      add_equations(buffer, inputs.at(buffer.name).shape, equations);
  }
  std::vector<Reading> readings = all_readings(operation, given, inputs);
  for (Reading& reading : readings) {
    reading.problem = merged(given, reading.attributes);
    reading.fault = fit(operation, inputs, equations, reading.problem);
    for (const BufferLayout& buffer : operation.buffers) {
      if (!inputs.contains(buffer.name)) continue;
      const Value type = std::string(inputs.at(buffer.name).type.name);
      if (fold(buffer.type.tree, reading.problem).value != type) ++reading.conversions;
    }
  }
  const auto rank = [](const Reading& each) {
    return std::pair(!each.fault.empty(), each.conversions);
  };
  const Reading best = *std::ranges::min_element(readings, {}, rank);
  if (!best.fault.empty()) throw InputError({}, best.fault);
  std::erase_if(readings, [&](const Reading& each) { return rank(each) != rank(best); });
  if (readings.size() > 1) throw ambiguity(readings);
  return best.problem;
}

Shape output_shape(const Operation& operation, const BufferLayout& output, const Scope& problem,
                   const Arrays& inputs) {
  const std::vector<Node> axes = axes_of(output);
  for (const BufferLayout& buffer : operation.buffers) {
    if (inputs.contains(buffer.name) &&
        std::ranges::equal(axes_of(buffer), axes, {}, to_notation, to_notation)) {
      return inputs.at(buffer.name).shape;
    }
  }
  Shape shape;
  for (const Node& axis : axes) shape.push_back(as_integer(runtime::evaluate(axis, problem)));
  return shape;
}

}  // namespace tilesmith
