// A T1 kernel's Arguments and ReferenceArguments.
#pragma once

#include "generator/t1/specification.hpp"

namespace tilesmith::t1 {

// Keys of the operation file, and of its launch step.
struct TranslatedArguments {
  Named<Yaml> operation;  // buffers, and with ReferenceArguments, reference and tolerance
  Named<Yaml> launch;     // arguments and constant_memory
};

// Notes the data files in `file.files`.
TranslatedArguments translate_arguments(Specification& file);

}  // namespace tilesmith::t1
