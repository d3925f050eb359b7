#include "tests/generator/workbench.hpp"

namespace tilesmith::test {

const std::string copy_operation = R"(name: copy
sizes: [n]
attributes: {dtype: [f32, f64]}
arguments: {stride: {type: i64, default: n}}
requires: stride >= n
buffers:
  X: {type: dtype, columns: n, pitch: stride}
  Y: {type: dtype, columns: n, output: true}
flops: 0
bytes: 2 * n * size_of(dtype)
reference:
  template: reference.cu
  steps: {launch: reference, grid: n, block: 1, arguments: [X, expected_Y]}
checks:
  - {name: random, fill: {X: {uniform: [-1, 1]}}, tolerance: exact}
families: [family.yaml]
)";

const std::string plain_steps = "steps: {launch: copy, grid: n, block: 32}\n";

Workbench::Workbench() {
  folder.write("operation.yaml", copy_operation);
  folder.write("reference.cu", "// The reference.\n");
  folder.write("kernel.cu", "// The kernel.\n");
}

const Family& Workbench::load(const std::string& body) {
  folder.write("family.yaml", "family: plain\ntemplate: kernel.cu\n" + body);
  operation = load_operation(folder.path("operation.yaml"));
  return operation.families.at(0);
}

BuildContext Workbench::context(const std::string& problem, const std::string& architecture) const {
  return {&operation.signature, problem_from_key(operation.signature, problem),
          typical_target(architecture, "x86_64")};
}

Instance Workbench::first_variant(const std::string& problem) const {
  const Family& family = operation.families.at(0);
  const Variant variant{&family, Configuration(family.parameters.size())};
  return instantiate(family.program, variant.values(), context(problem));
}

std::string Workbench::complaint(const std::function<void()>& action) const {
  try {
    action();
    return "";
  } catch (const InputError& error) {
    std::string text = error.what();
    const std::string prefix = folder.path("");
    while (text.find(prefix) != std::string::npos) text = with_edit(text, prefix, "");
    return text;
  }
}

std::string with_edit(std::string text, const std::string& old, const std::string& replacement) {
  return text.replace(text.find(old), old.size(), replacement);
}

}  // namespace tilesmith::test
