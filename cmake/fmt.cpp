// fmt's formatting engine, compiled once. Distributions ship it only as a shared library, and its
// header-only mode compiles the engine anew in every file, which doubles the time of a build. So
// only this file is in that mode, and it keeps whatever fmt marks as its library's interface.
#define FMT_HEADER_ONLY
#define FMT_API __attribute__((used))
#include <fmt/format.h>
