// Stands in for NVTX, and prints each range as it opens and closes.
#include <cstdio>

extern "C" int nvtxRangePushA(const char* name) { return std::printf("%s(", name); }
extern "C" int nvtxRangePop() { return std::printf(")"); }
