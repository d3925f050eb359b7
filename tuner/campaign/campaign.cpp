#include "tuner/campaign/campaign.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "generator/manifest/test_case.hpp"
#include "generator/space/space.hpp"
#include "generator/t1/t1.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"
#include "support/units.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t max_problems = 10'000;
constexpr Seconds default_budget{10};

const std::vector<std::string> option_keys{"budget",        "trials",    "strategy",
                                           "timing",        "timeout",   "deterministic",
                                           "max_workspace", "portfolio", "portfolio_budget"};

void apply_option(const Setting& option, Campaign& campaign) {
  const auto& [key, text, where] = option;
  if (key == "budget") {
    campaign.budget.time = read_duration(text, where);
  } else if (key == "trials") {
    campaign.budget.trials = read_count(text, where);
  } else if (key == "strategy") {
    require_known(where, "strategy", text, strategy_names());
    campaign.strategy = text;
  } else if (key == "timing") {
    campaign.measure.timing = read_timing(where, text);
  } else if (key == "timeout") {
    campaign.measure.timeout = read_duration(text, where);
  } else if (key == "deterministic") {
    campaign.measure.deterministic = read_switch(text, where);
  } else if (key == "max_workspace") {
    campaign.measure.max_workspace = read_byte_count(text, where);
  } else if (key == "portfolio") {
    campaign.portfolio = read_count(text, where);
  } else if (key == "portfolio_budget") {
    campaign.portfolio_budget = read_duration(text, where);
  } else if (key != "families") {
    throw InputError({}, unknown("setting", key, option_keys));
  }
}

std::vector<Setting> listed(const Yaml& file, const std::string& key) {
  return transformed(file.items(key), [&](const Yaml& item) {
    return Setting{key, item.text(), item.where()};
  });
}

void add_problem(const std::vector<Setting>& settings, const Location& where, Campaign& campaign) {
  const Scope problem = read_problem(campaign.operation->signature, settings, where);
  // Whatever the operation cannot evaluate is found now, before anything is changed.
  try {
    problem_cases(*campaign.operation, problem, 0);
    campaign.operation->flops.real(problem);
    campaign.operation->bytes.real(problem);
  } catch (const InputError& error) {
    throw InputError(where, error.what());
  }
  campaign.problems.push_back(problem);
}

void check_problem_count(const Yaml& list) {
  double total = 0;
  for (const Yaml& entry : list.items()) {
    double count = 1;
    for (const auto& [name, values] : entry.entries()) {
      if (values.items().empty()) throw values.error("the list is empty");
      count *= static_cast<double>(values.items().size());
    }
    total += count;
    if (total > max_problems) {
      throw entry.error(fmt::format("the campaign has more than {} problems", max_problems));
    }
  }
}

// Every combination of an entry's lists, the last key varying fastest.
std::vector<std::vector<Setting>> combinations(const Yaml& entry, const Signature& signature) {
  std::vector<std::vector<Setting>> result{{}};
  for (const auto& [name, values] : entry.entries()) {
    const std::vector<Yaml> items = values.items();
    // A wrong key is refused before it is copied into every combination.
    read_fields(signature, {{name, items[0].text(), items[0].where()}});
    std::vector<std::vector<Setting>> longer;
    for (const std::vector<Setting>& prefix : result) {
      for (const Yaml& item : items) {
        longer.push_back(prefix);
        longer.back().push_back({name, item.text(), item.where()});
      }
    }
    result = std::move(longer);
  }
  return result;
}

void read_problems(const Yaml& list, Campaign& campaign) {
  check_problem_count(list);
  for (const Yaml& entry : list.items()) {
    for (const auto& settings : combinations(entry, campaign.operation->signature)) {
      add_problem(settings, entry.where(), campaign);
    }
  }
  if (campaign.problems.empty()) throw list.error("there are no problems");
  std::set<Scope> seen;
  std::erase_if(campaign.problems, [&](const Scope& each) { return !seen.insert(each).second; });
}

void read_file(const Yaml& file, const std::vector<Setting>& families, Campaign& campaign) {
  std::vector<std::string> keys{"operation", "problems", "families"};
  append(keys, option_keys);
  const Yaml name = file.allow(keys).at("operation");
  campaign.operation = std::make_unique<Operation>(open_operation(name.text(), name.where()));
  campaign.operation_name = looks_like_path(name.text()) && !t1::is_specification(name.text())
                                ? beside(name.where().file, name.text())
                                : campaign.operation->name();
  campaign.families =
      select_families(*campaign.operation, families.empty() ? listed(file, "families") : families);
  read_problems(file.at("problems"), campaign);
  for (const std::string& key : option_keys) {
    if (const auto value = file.find(key))
      apply_option({key, value->text(), value->where()}, campaign);
  }
}

// An operation file has buffers. Any other YAML file is taken for a campaign.
std::optional<Yaml> campaign_file(const std::string& target) {
  if (!looks_like_path(target) || t1::is_specification(target)) return std::nullopt;
  if (target.ends_with(".cu")) {
    throw InputError({target},
                     "this is a kernel: name the YAML file that says how to launch it. `tilesmith "
                     "new NAME` writes a pair to start from");
  }
  Yaml file = Yaml::load(target);
  if (file.find("family")) throw file.error("this is a family manifest, which --family takes");
  return file.find("buffers") ? std::nullopt : std::optional(file);
}

}  // namespace

bool Campaign::covers(const Variant& variant) const {
  const Scope values = variant.values();
  return std::ranges::count(families, variant.family) > 0 &&
         std::ranges::all_of(pinned, [&](const auto& pin) {
           return values.contains(pin.first) && values.at(pin.first) == pin.second;
         });
}

bool is_campaign_file(const std::string& target) {
  return looks_like_path(target) && !t1::is_specification(target) &&
         Yaml::load(target).find("problems");
}

Campaign read_campaign(const std::string& target, const std::vector<std::string>& fields,
                       const std::vector<Setting>& options) {
  Campaign campaign{.strategy = strategy_names()[0]};
  std::vector<Setting> families = options;
  std::erase_if(families, [](const Setting& option) { return option.name != "families"; });
  std::vector<Setting> settings = read_settings(fields);

  if (const std::optional<Yaml> file = campaign_file(target)) {
    read_file(*file, families, campaign);
    campaign.pinned = take_pins(settings, campaign.families);
    if (!settings.empty()) {
      throw InputError({}, fmt::format("'{}' is no parameter, and the problems come from {}",
                                       settings[0].name, target));
    }
  } else {
    campaign.operation = std::make_unique<Operation>(open_operation(target));
    if (t1::is_specification(target)) {
      for (const Setting& option : t1::search_options(target)) apply_option(option, campaign);
    }
    campaign.families = select_families(*campaign.operation, families);
    campaign.pinned = take_pins(settings, campaign.families);
    auto known = transformed(campaign.operation->signature.fields, &runtime::Field::name);
    for (const Family* family : campaign.families) {
      for (const Parameter& parameter : family->parameters) {
        if (std::ranges::count(known, parameter.name) == 0) known.push_back(parameter.name);
      }
    }
    for (const Setting& each : settings) require_known({}, "field or parameter", each.name, known);
    add_problem(settings, {}, campaign);
  }

  // A budget on the command line replaces the file's, whichever way each is stated.
  const auto is_budget = [](const Setting& each) {
    return each.name == "budget" || each.name == "trials";
  };
  if (std::ranges::any_of(options, is_budget)) campaign.budget = {};
  for (const Setting& option : options) apply_option(option, campaign);
  if (!campaign.budget.time && !campaign.budget.trials && campaign.strategy != "exhaustive") {
    campaign.budget.time = default_budget;
  }
  return campaign;
}

Campaign t1::read_space(const std::string& path, const std::vector<std::string>& pins) {
  Campaign campaign{std::make_unique<Operation>()};
  campaign.families = {&campaign.operation->families.emplace_back(load_family(path))};
  campaign.problems.emplace_back();
  std::vector<Setting> settings = read_settings(pins);
  campaign.pinned = take_pins(settings, campaign.families);
  if (!settings.empty()) {
    throw InputError({path}, fmt::format("it has no parameter '{}'", settings[0].name));
  }
  return campaign;
}

}  // namespace tilesmith
