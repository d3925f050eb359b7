// A reference that is a Python function. One interpreter serves the worker for as long as it lives,
// and runs python/tilesmith/_reference.py, which describes their messages.
#pragma once

#include "generator/manifest/test_case.hpp"
#include "tuner/backend/backend.hpp"

namespace tilesmith {

// `call` has the address of each input, and that of `expected_NAME` for each output. Throws
// DeviceError if the function gives no answer.
void run_python_reference(Device& device, const TestCase& test, const Scope& call);

}  // namespace tilesmith
