// The variant that stands for a family: the one that its author would run without a tuner.
#pragma once

#include "generator/manifest/family.hpp"

namespace tilesmith {

// `given` has values for some parameters. Each other takes the value that the template's own
// `#define` gives it, or else its first, as far as the constraints allow.
Configuration default_configuration(const Family& family, const Yaml& given,
                                    const Signature& signature);

// The program of one variant, which needs no parameters.
Program with_values(Program program, const Scope& values);

// Whether `tree` mentions nothing but fields in these roles.
bool is_decided_by(const Node& tree, const Signature& signature, const std::set<Role>& roles);

}  // namespace tilesmith
