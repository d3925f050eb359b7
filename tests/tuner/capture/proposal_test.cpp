// What capture reads in sources of the usual shapes, with no program to run.
#include "tuner/capture/proposal.hpp"

#include <fmt/format.h>

#include "support/lists.hpp"
#include "tests/common/program.hpp"
#include "tuner/capture/protocol.hpp"

namespace tilesmith::test {
namespace {

// As "KERNEL; GRID; BLOCK; PARAMETERS". The kernel is `k`.
std::string proposed(const std::string& text, capture::Launch launch,
                     const std::vector<capture::IntegerArgument>& integers) {
  const capture::SourceCode source(text, "k");
  REQUIRE(source.overloads.size() == 1);
  launch.arguments.resize(source.overloads[0].parameters.size());
  const capture::Proposal proposal =
      propose(launch, launched_kernel(launch, source), source, integers, {}, true);
  return fmt::format(
      "{}; {}; {}; {}", proposal.kernel, fmt::join(proposal.grid, " "),
      fmt::join(proposal.block, " "),
      fmt::join(transformed(proposal.parameters, [](auto& each) { return each.name; }), " "));
}

std::string laid_out(const std::string& text, const std::string& type) {
  const auto layout = layout_of(capture::tokens_of(type), capture::SourceCode(text, "k"));
  if (!layout) return "unknown";
  std::string result;
  for (const capture::Member& each : layout->members) {
    result += fmt::format("{}@{} ", each.type, each.offset);
  }
  return result + std::to_string(layout->bytes);
}

TEST_CASE("a square tile that is a template argument sizes both axes") {
  CHECK(proposed(R"(template <int Side> __global__ void k(float* c, int rows, int columns) {
  int bx = blockIdx.x, by = blockIdx.y;
  int column = Side * bx + threadIdx.x;
  int row = by * Side + threadIdx.y;
  if (row < rows && column < columns) c[row * columns + column] = 1;
})",
                 {"_Z1kILi16EEvPfii", {4, 4, 1}, {16, 16, 1}}, {{"rows", 64}, {"columns", 64}}) ==
        "k<Side>; ceil_div(columns, Side) ceil_div(rows, Side); Side Side; Side");
}

TEST_CASE("a tile that is higher than its block sets the grid") {
  CHECK(proposed(R"(const int TILE = 32; const int LINES = 8;
__global__ void k(float* out, int n) {
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  for (int j = 0; j < TILE; j += LINES) out[(y + j) * n + x] = 1;
}
int main() { dim3 block(TILE, LINES, 1); })",
                 {"k", {8, 8, 1}, {32, 8, 1}},
                 {{"n", 256}}) == "k; ceil_div(n, TILE) ceil_div(n, TILE); TILE LINES; TILE LINES");
}

TEST_CASE("a constant that only the launch names is the parameter") {
  CHECK(proposed(R"(#define WARP 32
#define COUNT 32
#define STEPS 4
template <class T, int Unroll> __global__ void __launch_bounds__(1024) k(T* x) {
  x[(blockIdx.x * (blockDim.x * 2) + threadIdx.x) / WARP] = Unroll;
}
void run(float* x) { k<float, STEPS><<<10, COUNT>>>(x); })",
                 {"_Z1kIfLi4EEvPT_", {10, 1, 1}, {32, 1, 1}},
                 {}) == "k<float, STEPS>; ceil_div(640, COUNT * 2); COUNT; COUNT STEPS");
}

TEST_CASE("a block for each row keeps its grid") {
  CHECK(proposed(R"(__global__ void k(float* x, int rows, int n) {
  float* row = x + blockIdx.x * n;
  for (int i = threadIdx.x; i < n; i += blockDim.x) row[i] = 1;
})",
                 {"k", {100, 1, 1}, {128, 1, 1}},
                 {{"rows", 100}, {"n", 12800}}) == "k; 100; block_x; block_x");
}

TEST_CASE("a warp for each row keeps the number of warps") {
  CHECK(proposed(R"(__global__ void k(float* x, int rows) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  x[blockIdx.x * warp.meta_group_size() + warp.meta_group_rank()] = 1;
})",
                 {"k", {25, 1, 1}, {128, 1, 1}},
                 {{"rows", 100}}) == "k; ceil_div(3200, block_x); block_x; block_x");
}

TEST_CASE("a block's size that the kernel cannot know stays") {
  CHECK(proposed("__global__ void k(float* x) { x[blockIdx.x * 256 + threadIdx.x] = 1; }",
                 {"k", {3, 1, 1}, {256, 1, 1}}, {}) == "k; 3; 256; ");
}

TEST_CASE("types are laid out as C lays them out") {
  const std::string text = R"(#define REAL double
constexpr int N = 1; enum class Mode : unsigned char { a, b }; using Index = std::uint16_t;
typedef struct { REAL x; Mode mode; } Inner;
template <class T> struct __align__(32) Outer {
  Outer() : flag(true) {}
  static const int other = 3;
 public:
  bool flag = false; Inner inner; Index at[N + 1]; T *p, v; float4 q;
};
struct Bits { int a : 3; }; struct Heir : Inner { int b; }; union Either { int a; float b; };)";
  CHECK(laid_out(text, "const Outer<float>") ==
        "u8@0 f64@8 u8@16 u16@24 u16@26 pointer@32 f32@40 f32@48 f32@52 f32@56 f32@60 64");
  CHECK(laid_out(text, "thrust::complex<double>") == "f64@0 f64@8 16");
  CHECK(laid_out(text, "cufftDoubleComplex") == "f64@0 f64@8 16");
  CHECK(laid_out(text, "__half2") == "f16@0 f16@2 4");
  CHECK(laid_out(text, "__nv_bfloat162") == "bf16@0 bf16@2 4");
  CHECK(laid_out(text, "dim3") == "u32@0 u32@4 u32@8 12");
  CHECK(laid_out(text, "long unsigned int") == "u64@0 8");
  for (const char* type : {"void", "Bits", "Heir", "Either", "Absent"}) {
    CHECK(laid_out(text, type) == "unknown");
  }
}

TEST_CASE("only the variables that a kernel reaches are saved") {
  const capture::SourceCode source(R"(__constant__ float a[2], unused;
namespace n { __device__ int b = 1; } __constant__ const int fixed[] = {1, 2};
#define B n::b
__device__ float f();
__device__ float f() { return a[0] * fixed[0]; }
__global__ void other(float* x) { *x = unused; }
__global__ void k(float* x) { *x = f() + B; })",
                                   "k");
  CHECK(transformed(source.variables, &capture::DeviceVariable::symbol) ==
        std::vector<std::string>{"a", "_ZN1n1bE"});
}

TEST_CASE("a kernel goes by its symbol or any form of its name") {
  const char* const symbol = "_ZN7filters4blurILi16EfEEvPT0_";
  for (const char* name : {symbol, "blur", "filters::blur", "blur<16,float>"}) {
    CHECK(capture::names_kernel(name, symbol));
  }
  for (const char* name : {"lur", "blu", "filters", "other::blur", "blur<8, float>", "float"}) {
    CHECK(!capture::names_kernel(name, symbol));
  }
}

}  // namespace
}  // namespace tilesmith::test
