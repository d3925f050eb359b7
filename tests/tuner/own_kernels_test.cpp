// What docs/own-kernels.md promises, through the real program.
#include <fmt/format.h>

#include "support/npy.hpp"
#include "tests/common/program.hpp"
#include "tests/common/toolchain.hpp"
#include "tuner/backend/cuda/cuda.hpp"
#include "tuner/backend/symbols.hpp"

namespace tilesmith::test {
namespace {

using Words = std::set<std::string>;

const bool no_nvcc = !toolchain::cuda_has("bin/nvcc");

// With `skew` at 1 it is wrong.
const std::string shift_source = R"(namespace own {
template <int skew, class T>
__global__ void shift(const T* in, T* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + 1 + skew;
}
__global__ void plain(const float* in, float* out, int) { out[blockIdx.x] = in[blockIdx.x] + 1; }
__global__ void plain(const int* in, int* out, int) { out[blockIdx.x] = 0; }
})";

struct Shift : Sandbox {
  explicit Shift(const std::string& more, const std::string& fill = "random") {
    write("shift.cu", shift_source);
    write("shift.yaml", R"(template: shift.cu
sizes: {n: 6}
buffers:
  X: {type: f32, columns: n, fill: )" +
                            fill + R"(}
  Y: {type: f32, columns: n, output: true}
parameters: {skew: [1, 0]}
steps: {launch: "own::shift<skew, f32>", grid: 1, block: n, arguments: [X, Y, {i32: n}]}
)" + more);
  }

  void write_array(const std::string& name, std::vector<double> values) const {
    const auto count = std::ssize(values);
    OutputFile file(path(name));
    npy_writer({count})(
        {element_type("f64"), 0, 1, 1, count, reinterpret_cast<char*>(values.data())}, file);
    file.commit();
  }

  Result tune(const std::string& device) const {
    return run("tilesmith tune shift.yaml --strategy exhaustive --device " + device);
  }

  Words passed() const {
    return query(*this, "tilesmith trials shift").where("outcome", "ok").values("parameters");
  }
};

struct WalkThrough : Sandbox {
  WalkThrough() {
    succeed(*this, "cp " + shell_quoted(source_path("examples/own-kernel")) + "/* .");
  }
};

TEST_SUITE_BEGIN("own kernels");

void starter(const std::string& device) {
  const Sandbox sandbox;
  succeed(sandbox, "tilesmith new saxpy");
  succeed(sandbox,
          "tilesmith tune saxpy.yaml n=1000 BLOCK_SIZE=256 ITEMS_PER_THREAD=1 --device " + device);
  require_no_failed_trial(sandbox, "saxpy");
  succeed(sandbox, "tilesmith export saxpy -o saxpy.hpp");
  sandbox.write("saxpy.cu", "mine");
  CHECK(sandbox.run("tilesmith new saxpy").status == 2);
  CHECK(sandbox.read("saxpy.cu") == "mine");
  for (const std::string name : {"gemm", "a-b", "../up", "int"}) {
    CHECK(sandbox.run("tilesmith new " + name).status == 2);
  }
}
TEST_ON_EACH_DEVICE("the starter tunes and exports", starter)

void each_reference(const std::string& device) {
  const Shift unchecked("");
  CHECK_CONTAINS(unchecked.tune(device).err, "checked against the default one (shift skew=1)");
  CHECK(unchecked.passed() == Words{"skew=1"});
  for (const std::string reference : {"{variant: {skew: 0}}",
                                      "{steps: {launch: _ZN3own5plainEPKfPfi, grid: n, block: 1, "
                                      "arguments: [X, Y, {i32: n}]}}"}) {
    const Shift shift("reference: " + reference);
    CHECK(shift.tune(device).err.find("no reference") == std::string::npos);
    CHECK(shift.passed() == Words{"skew=0"});
  }
}
TEST_ON_EACH_DEVICE("the reference is the default variant, another, or a kernel", each_reference)

void array_files(const std::string& device) {
  const Shift shift("reference: {files: {Y: out.npy}}\ndefault: {skew: 0}", "{file: in.npy}");
  shift.write_array("in.npy", {1, 2, 3, 4, 5, 6});
  shift.write_array("out.npy", {2, 3, 4, 5, 6, 7});
  CHECK(shift.tune(device).status == 0);
  CHECK(shift.passed() == Words{"skew=0"});
  CHECK_CONTAINS(shift.run("tilesmith space shift.yaml n=7 --arch host").err,
                 "requires 6 elements for X, since in.npy has the shape (6,)");
  shift.write_array("in.npy", {0, 1, 2, 3, 4, 5});
  CHECK_CONTAINS(shift.run("tilesmith export shift -o shift.hpp").err, "in.npy");
  CHECK(query(shift, "tilesmith tune shift.yaml --strategy exhaustive --device " + device)
            .only()
            .at("parameters") == "skew=1");
}
TEST_ON_EACH_DEVICE("inputs and answers come from files, which count for staleness", array_files)

void wrong_arguments(const std::string& device) {
  const Shift shift("");
  succeed(shift, "sed -i 's/{i32: n}/n/' shift.yaml");
  const Result result = shift.tune(device);
  CHECK(result.status == (device == "host" ? 1 : 2));
  CHECK_CONTAINS(result.err, device == "host" ? "an argument has the wrong size"
                                              : "is i32 or u32, and its launch passes i64");
}
TEST_CASE("an argument of the wrong size is refused (host)") { wrong_arguments("host"); }
TEST_CASE("an argument of the wrong size is refused (gpu)" * doctest::test_suite("gpu") *
          doctest::skip(gpu_backend() != "cuda")) {
  wrong_arguments("cuda");
}

TEST_CASE("a launch is compared with the parameters that the compiler reports" *
          doctest::skip(no_nvcc)) {
  const Source source{R"(struct Pair { short a, b; };
    __global__ void used(float* x, float a, int n, Pair pair) { x[n] = a + pair.a; }
    __global__ void unused(float* x) {
      __shared__ float tile[64];
      tile[threadIdx.x] = *x;
      __syncthreads();
      *x = tile[1];
    })",
                      {"used"}};
  const Compilation compilation = make_nvrtc_compiler()->compile(source, "sm_80");
  CHECK(compilation.resources.shared_bytes == 0);
  const auto complaint = [&](const std::vector<std::string>& types) -> std::string {
    Node arguments = form("arguments", {});
    for (const std::string& type : types) {
      arguments.children.push_back(
          form(type == "pointer" ? "address" : "scalar", {literal(Integer{0}), literal(type)}));
    }
    try {
      return as_word(linked(form("launch", {literal("used"), arguments}), compilation)[0].value);
    } catch (const InputError& error) {
      return error.what();
    }
  };
  CHECK(complaint({"pointer", "f32", "u32", "i32"}) == "_Z4usedPffi4Pair");
  CHECK_CONTAINS(complaint({"pointer", "f32", "i32"}),
                 "takes 4 argument(s), and its launch passes 3");
  CHECK_CONTAINS(complaint({"pointer", "i32", "f32", "i32"}),
                 "2 of used is f32, and its launch passes i32");
  CHECK_CONTAINS(complaint({"f64", "f32", "i32", "i32"}), "1 of used is a pointer, i64 or u64");
  CHECK_CONTAINS(complaint({"pointer", "f32", "i32", "pointer"}), "4 of used is 4 bytes");
}

TEST_CASE("a trusted variant that fails a listed call is reported before the search") {
  const Shift shift("awkward_calls: {n: 7}\n");
  succeed(shift, "sed -i 's/block: n/block: 6/' shift.yaml");
  const Result result = shift.tune("host");
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.err, "cannot compute the reference for the inputs at n=7");
  CHECK_CONTAINS(result.err, "take it out of `awkward_calls`");
}

TEST_CASE("NVRTC finds kernels by their C++ names, or says which there are" *
          doctest::skip(no_nvcc)) {
  const auto compile = [](const std::string& kernel) {
    const Shift shift("macros: []");
    succeed(shift, "sed -i 's/own::shift<skew, f32>/" + kernel + "/' shift.yaml");
    if (kernel.find("skew") == std::string::npos)
      succeed(shift, "sed -i /^parameters/d shift.yaml");
    return shift.run("tilesmith compile shift.yaml --arch sm_80");
  };
  CHECK(compile("own::shift<skew, f64>").status == 0);
  CHECK(compile("_ZN3own5plainEPKfPfi").status == 0);
  CHECK_CONTAINS(compile("own::plain").err,
                 "own::plain(float const*, float*, int) is _ZN3own5plainEPKfPfi");
  CHECK_CONTAINS(compile("own::shift").err, "no kernel named own::shift");
}

TEST_CASE("the walk-through compiles through nvcc, as NVRTC advises" * doctest::skip(no_nvcc)) {
  const WalkThrough folder;
  const std::string one = " BLOCK_X=32 BLOCK_Y=4 Rows=4 --arch sm_80";
  CHECK(count_variants(folder, "heat.yaml --arch sm_80") == 24);
  CHECK(
      std::stoi(
          query(folder, "tilesmith compile heat.yaml -o heat.cubin" + one).only().at("registers")) >
      0);
  CHECK_CONTAINS(folder.read("heat.cubin"), "_Z7diffuseILi4EE");

  const Compilation ptx =
      compile_with_nvcc({"#define COUNT 2\nnamespace { __global__ void hidden(int* x) {\n"
                         "  #pragma unroll COUNT // Plain nvcc would not expand it.\n"
                         "  while (*x) ++*x++; } }\n",
                         {"hidden"}},
                        "compute_80");
  CHECK_CONTAINS(ptx.image, ".entry " + ptx.symbols.at("hidden") + "(");

  succeed(folder, "grep -v compiler: heat.yaml > nvrtc.yaml");
  const Result refusal = folder.run("tilesmith compile nvrtc.yaml" + one);
  CHECK_CONTAINS(refusal.err, "heat.cu(3)");
  CHECK_CONTAINS(refusal.err, "add `compiler: nvcc`");

  succeed(folder, "sed -i 's/cudaSuccess/cudaSucces/' check.h");
  CHECK_CONTAINS(folder.run("tilesmith compile heat.yaml" + one).err, "check.h(9): error");
}

TEST_CASE("nvcc leaves no files, even if it is stopped" * doctest::skip(no_nvcc)) {
  const WalkThrough folder;
  succeed(folder, R"sh(mkdir tmp
    TILESMITH_CACHE=cache TMPDIR=$PWD/tmp tilesmith compile heat.yaml --arch sm_80 --jobs 1 &
    timeout 60 sh -c 'until find tmp | grep tmpxft; do sleep 0.01; done' && kill $! &&
    timeout 60 sh -c 'until rmdir tmp; do sleep 0.01; done')sh");
}

TEST_CASE("the walk-through's header gives what its original program does" *
          doctest::test_suite("gpu") * doctest::skip(no_nvcc || gpu_backend() != "cuda")) {
  const WalkThrough folder;
  succeed(folder, fmt::format("{0} -arch=native heat.cu -o heat & "
                              "tilesmith tune heat.yaml --trials 6 && "
                              "tilesmith export heat -o heat.hpp && {0} tuned.cpp -o tuned && wait",
                              shell_quoted(toolchain::cuda_home() + "/bin/nvcc")));
  require_no_failed_trial(folder, "heat");
  const std::string original = succeed(folder, "./heat").out;
  CHECK_CONTAINS(original, "total 1000.0");
  CHECK(succeed(folder, "./tuned").out == original);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
