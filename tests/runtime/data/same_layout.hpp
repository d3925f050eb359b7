// Compares this project's declarations with a vendor's. Include it before any that import.
#pragma once

#include <cstddef>
#include <type_traits>

template <class T>
constexpr bool in_integer_register =
    std::is_pointer_v<T> || std::is_integral_v<T> || std::is_enum_v<T>;

template <class Result, class... Ours, class... Theirs>
constexpr bool same_call(int (*)(Ours...), Result (*)(Theirs...)) {
  return sizeof(Result) == sizeof(int) &&
         ((sizeof(Ours) == sizeof(Theirs) &&
           in_integer_register<Ours> == in_integer_register<Theirs>)&&...);
}

constexpr bool same_text(const char* a, const char* b) {
  return *a == *b && (*a == 0 || same_text(a + 1, b + 1));
}

#define EXPANDED(symbol) #symbol

// Each import then checks its own parameters, and that the vendor does not redirect its name to a
// later version.
#define TILESMITH_IMPORT(member, symbol, ...)          \
  int (*member)(__VA_ARGS__) = nullptr;                \
  static_assert(same_text(#symbol, EXPANDED(symbol))); \
  static_assert(same_call(static_cast<int (*)(__VA_ARGS__)>(nullptr), &::symbol))

#define SAME_VALUE(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs))
#define SAME_PLACE(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs))
