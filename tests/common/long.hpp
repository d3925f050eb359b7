// Checks that are too slow for CI. `scripts/test --long` runs them.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>

#define LONG_TEST_CASE(name)                     \
  TEST_CASE((name)*doctest::test_suite("long") * \
            doctest::skip(std::getenv("TILESMITH_LONG") == nullptr))
