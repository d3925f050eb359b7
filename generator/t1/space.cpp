// The parts of a T1 file that say what to search, and for how long.
#include <fmt/format.h>

#include <cmath>

#include "generator/t1/specification.hpp"
#include "generator/t1/t1.hpp"
#include "support/files.hpp"

namespace tilesmith::t1 {
namespace {

Setting read_budget(const Specification& file, const Yaml& budget) {
  budget.at("Type");
  const std::string type =
      word(budget, "Type", {"TuningDuration", "ConfigurationCount", "ConfigurationFraction"});
  const Yaml written = budget.at("BudgetValue");
  double value = number(written);
  if (type == "TuningDuration") return {"budget", fmt::format("{:f}s", value), written.where()};
  if (type == "ConfigurationFraction") {
    if (value <= 0 || value > 1) throw written.error("a fraction is above 0 and at most 1");
    const Space space = file.space();
    value = std::max(1.0, value * space.estimated_size.value_or(space.configs.size()));
  }
  return {"trials", fmt::format("{:.0f}", value), written.where()};
}

}  // namespace

bool is_specification(const std::string& path) { return extension_of(path) == ".json"; }

std::vector<Setting> search_options(const std::string& path) {
  const Specification file(path);
  std::vector<Setting> options;
  for (const Yaml& budget : file.root.items("Budget")) options.push_back(read_budget(file, budget));
  if (const std::optional<Yaml> search = file.root.find("Search")) {
    // KTT's name, and Kernel Tuner's. Every other one asks for a search that learns.
    const std::string name = search->at("Name").text();
    const bool random = name == "Random" || name == "random_sample";
    if (random || name == "Deterministic" || name == "brute_force") {
      options.push_back({"strategy", random ? "random" : "exhaustive", search->where()});
    }
  }
  return options;
}

Family load_family(const std::string& path) { return Specification(path).family; }

}  // namespace tilesmith::t1
