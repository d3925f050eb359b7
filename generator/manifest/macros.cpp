#include "generator/manifest/macros.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "runtime/image_parts.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

using Names = std::set<std::string>;

// "blur" for filters::blur<16>.
std::string plain_name(const std::string& kernel) {
  const std::string name = kernel_head(kernel);
  return name.substr(name.rfind(':') + 1);
}

// Whether a launch passes the name's own value to its kernel.
bool passes(const Node& node, const std::string& name) {
  if (node.is("scalar")) return node[0].op == Op::name && as_word(node[0].value) == name;
  return std::ranges::any_of(node.children, [&](const Node& each) { return passes(each, name); });
}

class Binder {
 public:
  Binder(const Yaml& manifest, const SymbolTable& symbols, const LibraryHeaders& headers,
         Program& program)
      : manifest_(manifest),
        symbols_(symbols),
        program_(program),
        code_(code_in(program.text)),
        library_(code_in(headers.text)),
        roots_(identifiers_in(library_)) {
    reachable_ = kernel_code(code_, program, symbols, roots_);
    for (const auto* list : {&program.constants, &program.types}) {
      for (const auto& each : *list) passed_.insert(each.first);
    }
    for (const Expression& each : program.steps.template_arguments) passed_.insert(each.text);
    for (const StructType& type : program.steps.structs) {
      for (const auto& member : type.members) passed_.insert(member.name);
    }
  }

  void bind_written() {
    for (const auto& [name, value] : std::exchange(program_.macros, {})) {
      bind(name, value, use_of(code_, name));
    }
    // A variable that a launch sets gets its value that way, whatever it starts with.
    bound_.insert(program_.steps.variables.begin(), program_.steps.variables.end());
  }

  void bind_parameter(const std::string& name, const Location& where) {
    const Use use = use_of(code_, name);
    const bool is_undeclared = (use.is_read || use.is_tested) && !use.is_declared && !use.is_member;
    if (use.is_macro || !use.constants.empty() || is_library_setting(name) ||
        (is_undeclared && !passed_.contains(name))) {
      bind(name, symbols_.read(name, where), use);
    }
  }

  // A size that is compiled in leaves a kernel no other size, so one that only a `main` reads stays
  // as it is, and so does a local constant that shares its name with a kernel's argument.
  void bind_fields(bool may_guess) {
    const Scope device = facts(typical_target("sm_80", {}));
    for (const std::string& name : identifiers_in(code_ + library_)) {
      const SymbolTable::Entry* entry = symbols_.find(name);
      const bool is_field = entry != nullptr && !entry->is_buffer && !device.contains(name) &&
                            entry->definition.op == Op::name &&
                            as_word(entry->definition.value) == name &&
                            !manifest_.map_at("parameters").find(name);
      if (is_field && !bound_.contains(name)) bind_field(name, may_guess);
    }
  }

  void rewrite_source() {
    for (const auto& [start, edit] : edits_) {
      const auto& [size, macro] = edit;
      const auto lines = std::ranges::count(code_.substr(start, size), '\n');
      program_.text.replace(start, size, macro + std::string(lines, '\n'));
    }
    program_.text = without_definitions(program_.text, keys_of(program_.macros));
  }

 private:
  // A library's other names are its own business: a macro would break its templates.
  bool is_library_setting(const std::string& name) const {
    return std::ranges::any_of(library_directives_, [&](const Directive& each) {
      return each.keyword == "define" ? each.name == name && !each.operand.starts_with(name + "(")
                                      : each.keyword.find("if") != std::string::npos &&
                                            !mentions(each.operand, name).empty();
    });
  }

  void bind_field(const std::string& name, bool may_guess) {
    Use use = use_of(code_, name);
    const Use reached = use_of(reachable_, name);
    const bool is_passed = passed_.contains(name);
    if (reached.is_declared || is_passed) {
      std::erase_if(use.constants,
                    [&](Span each) { return !is_at_namespace_scope(code_, each.start); });
    }
    if (!is_passed) std::ranges::copy(reached.computed, std::back_inserter(use.constants));
    const bool is_read =
        reached.is_read || !reached.computed.empty() || (use.is_macro && roots_.contains(name));
    if (is_read && !is_passed && !use.is_macro && !use.is_tested) {
      const auto is_other = [&](Span each) { return !stands_for_field(name, each); };
      if (std::erase_if(use.constants, is_other) > 0) use.is_declared = true;
    }
    const bool is_set = use.is_macro || !use.constants.empty();
    const Location& where = manifest_.at("template").where();
    if (reached.is_tested && !is_read && !use.is_declared &&
        !(use.is_macro && !use.value.empty())) {
      throw InputError(where,
                       "the source only asks whether {0} is defined, which it "
                       "is for every value; write `#if {0}`",
                       name);
    }
    const bool is_undeclared =
        use.is_read && !use.is_declared && !use.is_member && !is_set && !is_passed;
    if (!is_set && !use.is_declared && !is_passed) require_no_library_constant(name, where);
    if ((is_set && is_read) || is_library_setting(name) ||
        (is_undeclared && !roots_.contains(name) && (may_guess || is_in_condition(name)))) {
      bind(name, symbols_.read(name, where), use);
    }
  }

  // Whether the source's constant with this value is the field of its name, or only a namesake. The
  // reference is rewritten too, so no check would find a wrong guess: a doubt is an error.
  bool stands_for_field(const std::string& name, Span value) const {
    const auto part = [&](const std::string& code) { return code.substr(value.start, value.size); };
    const bool is_local = !is_at_namespace_scope(code_, value.start);
    if (is_local && part(reachable_) != part(code_)) return false;  // No kernel reaches it.
    const SymbolTable::Entry& field = *symbols_.find(name);
    if (std::ranges::count(field.choices, part(code_), cpp_token) > 0) return true;

    const std::size_t start = code_.find_last_of(";}", value.start) + 1;
    const Names before = identifiers_in(code_.substr(start, value.start - start));
    const bool is_integer =
        field.type && field.type->op == Op::literal &&
        runtime::element_type(as_word(field.type->value)).kind != runtime::Kind::floating;
    const std::size_t line = std::max(start, code_.rfind('\n', value.start) + 1);
    const Names type = identifiers_in(code_.substr(line, value.start - line));
    const bool is_real = type.contains("float") || type.contains("double") ||
                         part(code_).find('.') != std::string::npos;
    const bool is_in_list =
        before.contains("enum") &&
        code_.substr(start, code_.find('}', value.start) - start).find(',') != std::string::npos;
    const bool looks_like_field = !is_local && !is_in_list && !(is_integer && is_real);
    const bool has_arrived = std::ranges::any_of(
        program_.steps.forms, [&](const Expression& step) { return passes(step.tree, name); });
    if (looks_like_field != has_arrived) return looks_like_field;
    throw manifest_.at("template")
        .error(
            "{1}: the source has a constant {0}, which may or may not be the "
            "manifest's {0}. To give it "
            "that value, add `macros: {{{0}: {0}}}`; otherwise rename one of them",
            name, line_at(program_.text, value.start));
  }

  bool is_in_condition(const std::string& name) const {
    return std::ranges::any_of(directives_in(code_), [&](const Directive& each) {
      return each.keyword.ends_with("if") && !mentions(each.operand, name).empty();
    });
  }

  static InputError fixed_by_library(const std::string& name, const Location& where) {
    return {where, fmt::format("{0} cannot reach the source, since a library's header gives it a "
                               "value of its own; put that under `#ifndef {0}`, name the header's "
                               "folder in `include_paths`, or choose another name",
                               name)};
  }

  void require_no_library_constant(const std::string& name, const Location& where) const {
    for (const Span each : use_of(library_, name).constants) {
      if (is_at_namespace_scope(library_, each.start)) throw fixed_by_library(name, where);
    }
  }

  void bind(const std::string& name, const Expression& value, const Use& use) {
    if (!bound_.insert(name).second) return;
    const Use in_library = use_of(library_, name);
    if (in_library.is_macro && !in_library.is_tested) throw fixed_by_library(name, value.where);
    // A constant under `#ifndef NAME` gives way to the macro.
    if (use.constants.empty() || use.is_macro || use.is_tested) {
      program_.macros.emplace_back(name, value);
      return;
    }
    const std::string macro = std::string(value_prefix) + name;
    program_.macros.emplace_back(macro, value);
    for (const Span each : use.constants) edits_[each.start] = {each.size, macro};
  }

  const Yaml& manifest_;
  const SymbolTable& symbols_;
  Program& program_;
  const std::string code_;
  const std::string library_;
  const std::vector<Directive> library_directives_ = directives_in(library_);
  Names roots_;  // Used from outside the source.
  std::string reachable_;
  Names passed_;  // They arrive as constants, types, template arguments or members.
  Names bound_;
  std::map<std::size_t, std::pair<std::size_t, std::string>, std::greater<>> edits_;
};

}  // namespace

LibraryHeaders headers_of(const Program& program) {
  std::vector<std::string> flags;
  for (const auto& [flag, value, when] : program.options) {
    const bool is_fixed = value && value->tree.op == Op::literal;
    flags.push_back(is_fixed ? flag + "=" + to_text(value->tree.value) : flag);
  }
  return find_library_headers(program.text, flags);
}

void add_macros(const Yaml& manifest, const SymbolTable& symbols, const LibraryHeaders& headers,
                Program& program) {
  const std::optional<Yaml> written = manifest.find("macros");
  if (!written && is_builtin(manifest.where().file)) return;
  const bool may_guess = !written || written->is_map();
  program.macros = may_guess ? symbols.read_definitions(manifest.entries("macros"), "macro")
                             : symbols.read_names(written->items());
  Binder binder(manifest, symbols, headers, program);
  binder.bind_written();
  for (const auto& [name, values] : manifest.entries("parameters")) {
    if (may_guess) binder.bind_parameter(name, values.where());
  }
  binder.bind_fields(may_guess);
  binder.rewrite_source();
}

void add_step_macros(const Yaml& manifest, const SymbolTable& symbols,
                     const LibraryHeaders& headers, Program& program) {
  if (program.steps.macros.empty()) return;
  const Program common = program;
  const std::vector<std::string> bound = keys_of(common.macros);
  const std::string code = code_in(common.text) + code_in(headers.text);
  for (const Named<Expression>& macros : common.steps.macros) {
    Program part = common;
    part.macros.clear();
    Named<Expression> replacing;
    for (const auto& [name, value] : macros) {
      if (mentions(code, name).empty() && code.find("##") == std::string::npos) {
        throw InputError(value.where,
                         "the source does not use the macro {}: mend its name, or remove it", name);
      }
      if (const std::string constant = std::string(value_prefix) + name;
          std::ranges::count(bound, constant) > 0) {
        replacing.emplace_back(constant, value);
      } else {
        part.macros.emplace_back(name, value);
      }
    }
    Binder binder(manifest, symbols, headers, part);
    binder.bind_written();
    binder.rewrite_source();
    append(part.macros, replacing);
    program.part_texts.push_back(part.text);
    for (const auto& [name, value] : part.macros) {
      program.macros.emplace_back(runtime::PartName{name, program.part_texts.size()}.text(), value);
    }
  }
}

std::string kernel_code(const std::string& code, const Program& program, const SymbolTable& symbols,
                        Names roots) {
  if (!has_kernels(program)) return code;
  // A parameter's value may name a function or a macro.
  Names given = identifiers_in(code);
  for (const auto& each : compiled_in(program)) given.merge(names_in(each.second.tree));
  for (const std::string& name : given) {
    for (const Value& value : symbols.choices_of(name)) {
      std::string text = to_text(value);
      std::ranges::replace(text, ':', ' ');  // Or the names after a `::` would not count.
      roots.merge(identifiers_in(text));
    }
  }
  for (const std::string& kernel : program.steps.kernels) {
    roots.insert(plain_name(kernel));
    roots.merge(identifiers_in(kernel));
  }
  for (const CompilerOption& option : program.options) roots.merge(identifiers_in(option.flag));
  for (const auto& constant : program.constants) roots.insert(constant.first);
  for (const auto& [name, macro] : program.macros)
    roots.merge(identifiers_in(to_notation(macro.tree)));
  return reachable_code(code, std::move(roots));
}

bool has_kernels(const Program& program) {
  const std::string code = code_in(program.text);
  return std::ranges::none_of(program.steps.kernels, [&](const std::string& kernel) {
    const bool is_chosen = std::ranges::count(program.steps.template_arguments, kernel_head(kernel),
                                              &Expression::text) > 0;
    return !is_chosen && mentions(code, plain_name(kernel)).empty();
  });
}

}  // namespace tilesmith
