// Runs a plan for one call. The tuner and exported headers both launch through this file, which is
// why they cannot drift apart. A call's scope holds its fields, each buffer's address and sm_count.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "runtime/command.hpp"
#include "runtime/formula.hpp"

namespace tilesmith::runtime {

inline constexpr Integer scratch_alignment = 256;

inline Integer round_up(Integer value, Integer unit) { return (value + unit - 1) / unit * unit; }

struct Layout {
  Integer bytes = 0;
  Integer alignment = 1;
  std::vector<Integer> offsets = {};  // Of a struct's members.
};

// Of an argument, by C's rules. A struct is (struct least_alignment member ...).
inline Layout layout_of(const Node& argument, const Scope& scope) {
  if (argument.is("tensor_map")) return {TensorMap::bytes, TensorMap::alignment};
  if (argument.is("scalar")) {
    const Integer bytes = element_type(as_word(evaluate(argument[1], scope))).bytes;
    return {bytes, bytes};
  }
  if (!argument.is("struct")) return {sizeof(Address), sizeof(Address)};
  Layout whole{0, as_integer(argument[0].value)};
  for (std::size_t i = 1; i < argument.children.size(); ++i) {
    const Layout member = layout_of(argument[i], scope);
    whole.offsets.push_back(round_up(whole.bytes, member.alignment));
    whole.bytes = whole.offsets.back() + member.bytes;
    whole.alignment = std::max(whole.alignment, member.alignment);
  }
  whole.bytes = round_up(whole.bytes, whole.alignment);
  return whole;
}

namespace planning {

inline Integer bounded(const Node& node, const Scope& scope, Integer most, const char* what) {
  const Integer value = as_integer(evaluate(node, scope));
  if (value < 0 || value > most) {
    throw FormulaError(std::string(what) + " " + std::to_string(value) + " is out of range");
  }
  return value;
}

inline std::uint64_t natural(const Node& node, const Scope& scope) {
  return static_cast<std::uint64_t>(
      bounded(node, scope, std::numeric_limits<Integer>::max(), "the size or address"));
}

inline Extent extent(const Node* form, const Scope& scope, const std::array<Integer, 3>& most) {
  Extent result{1, 1, 1};
  for (std::size_t axis = 0; form != nullptr && axis < form->children.size(); ++axis) {
    result.at(axis) = static_cast<unsigned>(
        bounded((*form)[axis], scope, most.at(axis), as_word(form->value).c_str()));
  }
  return result;
}

template <class Real>
Scalar real_scalar(Real value) {
  Scalar scalar{0, sizeof value};
  std::memcpy(&scalar.bits, &value, sizeof value);
  return scalar;
}

inline Scalar scalar(const ElementType& type, const Value& value) {
  if (type.name == "f64") return real_scalar(as_real(value));
  if (type.name == "f32") return real_scalar(static_cast<float>(as_real(value)));
  if (type.kind == Kind::floating) throw FormulaError("a real argument must be f32 or f64");
  const Integer number = as_integer(value);
  const bool is_signed = type.kind == Kind::signed_integer;
  const Integer high = number >> std::min<Integer>(8 * type.bytes - (is_signed ? 1 : 0), 63);
  if (high != 0 && !(is_signed && high == -1)) {
    throw FormulaError(std::to_string(number) + " does not fit in " + std::string(type.name));
  }
  return {static_cast<std::uint64_t>(number), type.bytes};
}

// (tensor_map address type (shape ...) (strides ...) (box ...) swizzle l2_promotion)
inline TensorMap tensor_map(const Node& form, const Scope& scope, const ElementType& type) {
  TensorMap map;
  map.address = natural(form[0], scope);
  map.type = type;
  for (const Node& size : form[2].children) {
    map.shape.push_back(
        static_cast<std::uint64_t>(bounded(size, scope, Integer{1} << 32, "a tensor's size")));
    if (map.shape.back() == 0) throw FormulaError("a tensor map cannot be empty");
  }
  for (const Node& stride : form[3].children) {
    const Integer elements = bounded(stride, scope, (Integer{1} << 40) / type.bytes - 1, "stride");
    map.stride_bytes.push_back(static_cast<std::uint64_t>(elements * type.bytes));
  }
  const auto unaligned = [](std::uint64_t bytes) { return bytes % 16 != 0; };
  if (unaligned(map.address) ||
      std::any_of(map.stride_bytes.begin(), map.stride_bytes.end(), unaligned)) {
    throw FormulaError("a tensor map's address and strides must be multiples of 16 bytes");
  }
  for (const Node& size : form[4].children) {
    map.box.push_back(static_cast<std::uint32_t>(bounded(size, scope, 256, "box")));
  }
  map.swizzle_bytes = static_cast<int>(bounded(form[5], scope, 128, "swizzle"));
  map.l2_promotion_bytes = static_cast<int>(bounded(form[6], scope, 256, "l2_promotion"));
  return map;
}

inline Argument argument(const Node& form, const Scope& scope) {
  if (form.is("address")) return Scalar{natural(form[0], scope), 8};
  if (form.is("struct")) {
    const Layout layout = layout_of(form, scope);
    Struct result{layout.bytes, {}};
    for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
      result.members.push_back({layout.offsets[i], argument(form[i + 1], scope)});
    }
    return result;
  }
  const ElementType& type = element_type(as_word(evaluate(form[1], scope)));
  if (form.is("scalar")) return scalar(type, evaluate(form[0], scope));
  if (form.is("tensor_map")) return tensor_map(form, scope, type);
  return Texture{natural(form[0], scope), type, natural(form[2], scope), natural(form[3], scope),
                 natural(form[4], scope) * static_cast<std::uint64_t>(type.bytes)};
}

inline void add_launch(const Node& step, const Scope& scope, std::vector<Command>& commands) {
  Launch launch;
  launch.kernel = as_word(step[0].value);
  launch.grid = extent(step.find("grid"), scope, {(Integer{1} << 31) - 1, 65535, 65535});
  if (std::count(launch.grid.begin(), launch.grid.end(), 0U) > 0) return;
  launch.block = extent(step.find("block"), scope, {1024, 1024, 64});
  launch.cluster = extent(step.find("cluster"), scope, {16, 16, 16});
  const unsigned threads = launch.block[0] * launch.block[1] * launch.block[2];
  if (threads == 0 || threads > 1024) throw FormulaError("a block must have 1 to 1024 threads");
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (launch.cluster[axis] == 0 || launch.grid[axis] % launch.cluster[axis] != 0) {
      throw FormulaError("the grid is not a whole number of clusters");
    }
  }
  if (const Node* shared = step.find("shared")) {
    launch.shared_bytes = static_cast<unsigned>(bounded((*shared)[0], scope, 1 << 24, "shared"));
  }
  if (const Node* overlap = step.find("overlap")) {
    launch.overlap = is_true(evaluate((*overlap)[0], scope));
  }
  for (const Node& part : step.children) {
    if (part.is("constant")) {
      commands.emplace_back(
          SetConstant{as_word(part[0].value), natural(part[1], scope), natural(part[2], scope)});
    } else if (part.is("arguments")) {
      for (const Node& each : part.children) launch.arguments.push_back(argument(each, scope));
    }
  }
  commands.emplace_back(std::move(launch));
}

inline void add_steps(const Node& parent, Scope& scope, std::vector<Command>& commands) {
  for (const Node& step : parent.children) {
    if (step.is("launch")) {
      add_launch(step, scope, commands);
    } else if (step.is("zero")) {
      const Zero zero{natural(step[0], scope), natural(step[1], scope)};
      if (zero.bytes > 0) commands.emplace_back(zero);
    } else if (step.is("when")) {
      if (is_true(evaluate(step[0], scope))) add_steps(step, scope, commands);
    } else if (step.is("repeat")) {
      const Integer count = bounded(step[1], scope, 1 << 20, "repeat");
      for (Integer index = 0; index < count; ++index) {
        scope[as_word(step[0].value)] = index;
        add_steps(step, scope, commands);
      }
    }
  }
}

// Names each scratch buffer's address in `scope`, and returns the bytes that they span.
inline Integer place_scratch(const Node& plan, Scope& scope, Address workspace) {
  Integer end = 0;
  for (const Node& scratch : plan.children) {
    if (!scratch.is("scratch")) continue;
    const Integer start = round_up(end, scratch_alignment);
    const Integer bytes = bounded(scratch[1], scope, Integer{1} << 48, "the scratch size");
    scope[as_word(scratch[0].value)] = static_cast<Integer>(workspace) + start;
    if (bytes > 0) end = start + bytes;
  }
  return end;
}

}  // namespace planning

struct Schedule {
  std::vector<Command> commands;
  Integer workspace_bytes = 0;
};

// The commands for a call, or nothing if the plan does not admit it: a guard fails, the scratch
// passes the plan's limit, or a number does not fit where it goes. `why`, if given, says which.
// The workspace must be aligned to scratch_alignment.
inline std::optional<Schedule> schedule(const Node& plan, Scope scope, Address workspace,
                                        std::string* why = nullptr) {
  try {
    for (const Node& guard : plan.children) {
      if (guard.is("guard") && !is_true(evaluate(guard[1], scope))) {
        if (why != nullptr) *why = "the guard " + as_word(guard[0].value) + " fails";
        return std::nullopt;
      }
    }
    Schedule result;
    result.workspace_bytes = planning::place_scratch(plan, scope, workspace);
    const Node* limit = plan.find("max_workspace");
    if (limit != nullptr && result.workspace_bytes > as_integer((*limit)[0].value)) {
      throw FormulaError("the scratch is larger than max_workspace");
    }
    planning::add_steps(plan, scope, result.commands);
    return result;
  } catch (const FormulaError& error) {
    if (why != nullptr) *why = error.what();
    return std::nullopt;
  }
}

}  // namespace tilesmith::runtime
