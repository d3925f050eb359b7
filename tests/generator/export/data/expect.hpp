// The check of the programs that tests compile against exported headers.
#pragma once

#include <cstdio>
#include <cstdlib>

inline void expect_at(int line, const char* text, bool holds) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s does not hold\n", line, text);
  std::_Exit(1);
}

#define EXPECT(...) expect_at(__LINE__, #__VA_ARGS__, __VA_ARGS__)
