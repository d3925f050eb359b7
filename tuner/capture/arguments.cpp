#include "tuner/capture/arguments.hpp"

#include <fmt/format.h>

#include <cmath>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "generator/manifest/target.hpp"
#include "support/lists.hpp"
#include "tuner/backend/symbols.hpp"

namespace tilesmith::capture {
namespace {

template <class Number>
Number read_as(std::string_view bytes) {
  Number value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

Integer signed_value(std::string_view bytes) {
  const int unused = 64 - 8 * static_cast<int>(bytes.size());
  return read_as<Integer>(bytes) << unused >> unused;
}

std::string mebibytes(double bytes) { return fmt::format("{:.1f} MiB", bytes / (1 << 20)); }

template <class Real>
std::string real_text(std::string_view bytes) {
  const Real value = read_as<Real>(bytes);
  if (!std::isfinite(value)) {
    const std::vector<unsigned char> digits(bytes.begin(), bytes.end());
    return fmt::format("{{bytes: '{:02x}', align: {}}}", fmt::join(digits, ""), sizeof value);
  }
  // The shortest digits of a float may round otherwise by way of a double.
  std::string text = fmt::format("{}", value);
  if (static_cast<Real>(std::strtod(text.c_str(), nullptr)) != value) {
    text = fmt::format("{}", static_cast<double>(value));
  }
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return fmt::format("{{f{}: {}}}", 8 * sizeof value, text);
}

struct Pointer {
  std::string label;
  std::string name;
  std::uint64_t address = 0;
  const Region* region = nullptr;
  std::string type;  // Of its elements. Empty if they are not all of one known type.
  std::string buffer;
  std::string text;
};

class ArgumentReader {
 public:
  ArgumentReader(const Launch& launch, const LaunchedKernel& kernel, const SourceCode& source,
                 Names& names, Reporter& reporter)
      : launch_(launch), kernel_(kernel), source_(source), names_(names), reporter_(reporter) {
    for (std::size_t i = 0; i < kernel.template_parameters.size(); ++i) {
      if (i == kernel.template_arguments.size()) break;
      bound_[kernel.template_parameters[i]] = kernel.template_arguments[i];
    }
  }

  Arguments read() {
    std::vector<Layout> layouts;
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i) {
      layouts.push_back(parameter_layout(i));
      for (const Member& member : layouts.back().members) note_pointer(i, member);
    }
    if (launch_.oversize > 0) throw oversize();
    for (const Region& region : launch_.regions) add_buffers(region);
    if (std::ranges::none_of(result_.buffers, &CapturedBuffer::is_output)) {
      throw refusal(
          "this launch changed none of its buffers, so nothing could be checked. Choose another "
          "with --launch");
    }
    // In the order of the arguments, which unlike that of the addresses is the same in each run.
    std::ranges::sort(result_.buffers, {}, [&](const CapturedBuffer& each) {
      return std::ranges::find(pointers_, each.name, &Pointer::buffer);
    });
    for (const DeviceVariable& variable : source_.variables) add_variable(variable);
    for (std::size_t i = 0; i < layouts.size(); ++i)
      result_.texts.push_back(text_of(i, layouts[i]));
    return result_;
  }

 private:
  JobError refusal(const std::string& reason) const {
    return {"cannot replay {}: {}", kernel_.name, reason};
  }

  std::string label(std::size_t index, const Member& member) const {
    const std::string& name = kernel_.parameters[index].name;
    return (name.empty() ? fmt::format("argument{}", index + 1) : name) + member.path;
  }

  std::string_view bytes_of(std::size_t index, const Member& member) const {
    return std::string_view(launch_.arguments[index]).substr(member.offset, member.bytes());
  }

  // The end of a region counts, unless another starts there.
  const Region* region_of(std::uint64_t address) const {
    const Region* found = nullptr;
    for (const Region& each : launch_.regions) {
      if (each.start <= address && address <= each.start + each.bytes) found = &each;
    }
    return found;
  }

  // The symbol knows what a typedef stands for, but only the source tells a texture from a number.
  Layout parameter_layout(std::size_t index) const {
    const Declarator& declared = kernel_.parameters[index];
    Tokens written = substituted(declared.type, bound_);
    if (!declared.extents.empty()) written.emplace_back("*");
    const Integer bytes = std::ssize(launch_.arguments[index]);
    std::optional<Layout> layout = layout_of(written, source_);
    const bool is_handle = layout && !layout->members[0].is_pointer() &&
                           runtime::find_element_type(layout->members[0].type) == nullptr;
    if (!is_handle && !kernel_.resolved_types.empty()) {
      if (auto resolved = layout_of(kernel_.resolved_types[index], source_)) layout = resolved;
    }
    return layout && layout->bytes == bytes ? *layout : words_of(launch_.arguments[index]);
  }

  // For a type that is not known, any word that points into an allocation is a pointer.
  Layout words_of(std::string_view bytes) const {
    const Integer size = std::ssize(bytes);
    const Integer unit = size % 8 == 0 ? 8 : size % 4 == 0 ? 4 : size % 2 == 0 ? 2 : 1;
    Layout layout{{}, size, unit};
    for (Integer at = 0; at < size; at += unit) {
      layout.members.push_back(
          {size == unit ? "" : fmt::format("[{}]", at / unit), at, fmt::format("u{}", 8 * unit)});
    }
    return layout;
  }

  // The one type of all its numbers, or nothing.
  std::string element_of(const Tokens& type, const std::string& label) const {
    const std::optional<Layout> layout = layout_of(type, source_);
    if (!layout) return "";
    Integer bytes = 0;
    for (const Member& member : layout->members) {
      if (runtime::find_element_type(member.type) == nullptr) {
        throw refusal(fmt::format(
            "{} holds addresses or handles, which mean nothing in another process. Pass those as "
            "arguments, or store indices",
            label));
      }
      if (member.type == layout->members[0].type) bytes += member.bytes();
    }
    return bytes == layout->bytes ? layout->members[0].type : "";
  }

  void note_pointer(std::size_t index, const Member& member) {
    const std::string name = label(index, member);
    if (!member.is_pointer() && runtime::find_element_type(member.type) == nullptr) {
      throw refusal(fmt::format(
          "{} is a {}, whose contents cannot be read. Describe it by hand, as docs/templates.md "
          "shows under Arguments",
          name, member.type));
    }
    if (!member.is_pointer() && member.type != "u64" && member.type != "i64") return;
    const auto address = read_as<std::uint64_t>(bytes_of(index, member));
    const Region* region = region_of(address);
    if (region == nullptr && member.is_pointer() && address != 0) {
      throw refusal(name +
                    " points to memory that CUDA did not allocate. Use cudaMalloc or "
                    "cudaMallocManaged for it, or pass a null pointer if it is unused");
    }
    if (region == nullptr) return;
    const std::string own = name.substr(name.rfind('.') + 1);
    pointers_.push_back({name, own, address, region, element_of(member.pointee, name)});
  }

  JobError oversize() const {
    std::string sizes;
    for (const Pointer& each : pointers_) {
      sizes += fmt::format("\n  {} lies in {}", each.label, mebibytes(each.region->bytes));
    }
    return {
        "{} needs {} saved, which is over the limit. Raise --max-size. If these are a framework's "
        "pools, give the size of the largest array as --window:{}",
        kernel_.name, mebibytes(launch_.oversize), sizes};
  }

  // Neighbouring pointers of one type share a buffer, since a kernel may index from one into the
  // other's elements. Where the type changes, another buffer begins.
  void add_buffers(const Region& region) {
    std::vector<Pointer*> inside;
    for (Pointer& each : pointers_) {
      if (each.region == &region) inside.push_back(&each);
    }
    std::ranges::stable_sort(inside, {}, &Pointer::address);
    std::uint64_t start = region.start;
    for (auto first = inside.begin(); first != inside.end();) {
      auto last = first + 1;
      while (last != inside.end() &&
             ((*last)->type == (*first)->type || (*last)->address == last[-1]->address)) {
        ++last;
      }
      const std::uint64_t end =
          last == inside.end() ? region.start + region.bytes : (*last)->address;
      add_buffer(region, start, end, {first, last});
      start = end;
      first = last;
    }
  }

  void add_buffer(const Region& region, std::uint64_t start, std::uint64_t end,
                  const std::vector<Pointer*>& sharers) {
    const Pointer& first = *sharers[0];
    const auto fits = [&](const std::string& type) {
      return std::ranges::all_of(sharers, [&](const Pointer* each) {
        return (each->address - start) % element_type(type).bytes == 0;
      });
    };
    const bool is_typed = !first.type.empty() && fits(first.type);
    const ElementType& type = element_type(is_typed ? first.type : "u8");
    const std::size_t bytes = (end - start) / type.bytes * type.bytes;
    std::string name = as_identifier(first.name);
    if (sharers.size() > 1) name += "_" + as_identifier(sharers.back()->name);
    CapturedBuffer buffer{names_.take(name), type,
                          region.before.bytes.substr(start - region.start, bytes),
                          region.after.bytes.substr(start - region.start, bytes)};
    buffer.is_typed = is_typed;
    buffer.is_shared = region.is_cut || sharers.back()->address != region.start ||
                       end != region.start + region.bytes;
    if (!is_typed && buffer.is_output()) {
      reporter_.warn(first.label +
                     " has elements of mixed or unknown types, so it is compared "
                     "byte for byte");
    }
    const std::size_t tail = bytes - std::min<std::size_t>(bytes, 256);
    if (region.is_cut && end == region.start + region.bytes &&
        buffer.before.substr(tail) != buffer.after.substr(tail)) {
      throw refusal("it wrote to the end of the window of " + sharers.back()->label +
                    ". Raise --window");
    }
    for (Pointer* each : sharers) {
      const std::uint64_t offset = (each->address - start) / type.bytes;
      each->buffer = buffer.name;
      each->text = offset == 0 ? buffer.name
                               : fmt::format("{{buffer: {}, offset: {}}}", buffer.name, offset);
    }
    result_.buffers.push_back(buffer);
  }

  void add_variable(const DeviceVariable& variable) {
    const std::string& name = variable.qualified_name;
    const auto saved = launch_.variables.find(variable.symbol);
    if (saved == launch_.variables.end()) {
      reporter_.warn(name +
                     " is not among the module's symbols, and keeps its initial value. If "
                     "the program sets it, move it to a named namespace, without `static`");
      return;
    }
    if (std::ranges::count(result_.buffers, name, &CapturedBuffer::variable) > 0) return;
    const auto& [before, after] = saved->second;
    if (before.bytes != after.bytes) {
      reporter_.warn("the kernel changes the variable " + name + ", which is marked as unchecked");
    }
    const std::string type = element_of(variable.type, name);
    const bool fits = !type.empty() && before.bytes.size() % element_type(type).bytes == 0;
    result_.buffers.push_back({names_.take(variable.name), element_type(fits ? type : "u8"),
                               before.bytes, after.bytes, name});
  }

  std::string text_of(std::size_t index, const Member& member) {
    const std::string name = label(index, member);
    const std::string_view bytes = bytes_of(index, member);
    const auto pointer = std::ranges::find(pointers_, name, &Pointer::label);
    if (pointer != pointers_.end()) return pointer->text;
    if (member.is_pointer()) return "null";
    if (member.type == "f32") return real_text<float>(bytes);
    if (member.type == "f64") return real_text<double>(bytes);
    // The narrow reals go as their bits, and what is beyond an expression's integers as negative.
    const bool is_signed = member.type[0] == 'i' || (bytes.size() == 8 && signed_value(bytes) < 0);
    const Integer value = is_signed ? signed_value(bytes) : read_as<Integer>(bytes);
    std::string text = std::to_string(value);
    if (value == std::numeric_limits<Integer>::min()) text = std::to_string(value + 1) + " - 1";
    if (value > 0 && bytes.size() >= 4) {
      text = fmt::format("@{}@", result_.integers.size());
      result_.integers.push_back({as_identifier(name.substr(name.rfind('.') + 1)), value});
    }
    return fmt::format("{{{}{}: {}}}", is_signed ? 'i' : 'u', 8 * bytes.size(), text);
  }

  std::string text_of(std::size_t index, const Layout& layout) {
    if (layout.members[0].path.empty()) return text_of(index, layout.members[0]);
    std::vector<std::string> items;
    Integer at = 0;
    Integer alignment = 1;
    // The members of inner structs come in one list, so their padding must be spelt out.
    const auto pad = [&](Integer end, Integer unit) {
      while (end - at >= unit) {
        Integer bytes = std::min<Integer>(layout.alignment, 8);
        while (at % bytes != 0 || at + bytes > end) bytes /= 2;
        items.push_back(fmt::format("{{u{}: 0}}", 8 * bytes));
        at += bytes;
      }
    };
    for (const Member& member : layout.members) {
      pad(member.offset, member.bytes());
      items.push_back(text_of(index, member));
      at = member.offset + member.bytes();
      alignment = std::max(alignment, member.bytes());
    }
    pad(layout.bytes, layout.alignment);
    std::string list = fmt::format("[{}]", fmt::join(items, ", "));
    if (alignment == layout.alignment) return list;
    return fmt::format("{{members: {}, align: {}}}", list, layout.alignment);
  }

  const Launch& launch_;
  const LaunchedKernel& kernel_;
  const SourceCode& source_;
  Names& names_;
  Reporter& reporter_;
  Substitutions bound_;
  std::vector<Pointer> pointers_;
  Arguments result_;
};

}  // namespace

LaunchedKernel launched_kernel(const Launch& launch, const SourceCode& source) {
  const auto [name, parameters] = demangle(launch.symbol);
  LaunchedKernel kernel{{}, name.substr(0, name.find('<'))};
  if (kernel.name != name) {
    kernel.template_arguments = items_at(tokens_of(name.substr(kernel.name.size())), 0);
  }
  if (!parameters.empty()) kernel.resolved_types = items_at(tokens_of(parameters), 0);
  if (kernel.resolved_types.size() != launch.arguments.size()) kernel.resolved_types.clear();
  for (const KernelSource& each : source.overloads) {
    if (each.parameters.size() != launch.arguments.size() ||
        each.template_parameters.empty() != kernel.template_arguments.empty()) {
      continue;
    }
    static_cast<KernelSource&>(kernel) = each;
    return kernel;
  }
  throw InputError({"--source"},
                   "the program's {}{} has {} parameter(s), and the source defines no such kernel",
                   name, parameters, launch.arguments.size());
}

Names::Names() : taken_{"null", "Null", "NULL", "seed"} {
  for (const auto& fact : facts(typical_target("sm_80", {}))) taken_.insert(fact.first);
  for (const ElementType& type : runtime::element_types) taken_.emplace(type.name);
}

bool Names::is_free(const std::string& name) const {
  return is_name(name) && cpp_name(name) == name && !taken_.contains(name);
}

std::string Names::take(std::string wanted) {
  while (!is_free(wanted)) wanted += '_';
  return *taken_.insert(wanted).first;
}

Arguments read_arguments(const Launch& launch, const LaunchedKernel& kernel,
                         const SourceCode& source, Names& names, Reporter& reporter) {
  return ArgumentReader(launch, kernel, source, names, reporter).read();
}

}  // namespace tilesmith::capture
