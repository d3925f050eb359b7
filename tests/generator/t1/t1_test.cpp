// ramp.json is written as KTT's files are, and smooth.json as Kernel Tuner's.
#include "generator/t1/t1.hpp"

#include <fmt/format.h>

#include "tests/common/program.hpp"

namespace tilesmith::test {
namespace {

struct Specifications : Sandbox {
  Specifications() {
    const std::string data = shell_quoted(source_path("tests/generator/t1/data"));
    succeed(*this, fmt::format("cp {0}/ramp.* {0}/smooth.* .", data));
    std::vector<std::int32_t> steps;
    for (int i = 0; i < 60; ++i) steps.push_back(3 * i);
    write("steps.bin", {reinterpret_cast<const char*>(steps.data()), 4 * steps.size()});
  }

  // Writes ramp.json, with one change, as edited.json.
  void edit(const std::string& from, const std::string& to) const {
    std::string text = read("ramp.json");
    const std::size_t at = text.find(from);
    REQUIRE_MESSAGE(at != std::string::npos, from);
    write("edited.json", text.replace(at, from.size(), to));
  }

  std::string outcome(const std::string& operation, const std::string& name,
                      const std::string& value) const {
    const Records trials = query(*this, "tilesmith trials " + operation);
    return trials.where("stage", "search").where(name, value).only().at("outcome");
  }
};

TEST_CASE("a T1 file is counted by its conditions alone") {
  const Specifications folder;
  succeed(folder, "rm *.cu *.bin");
  CHECK(count_variants(folder, "ramp.json") == 2);
  CHECK(count_variants(folder, "smooth.json") == 3);
  CHECK(query(folder, "tilesmith space smooth.json tile=4").only().at("loop_unroll_factor_x") ==
        "2");
  folder.edit("CUDA", "OpenCL");
  CHECK(count_variants(folder, "edited.json") == 2);
  folder.edit("[8]", "[8, 8] + [2048]");
  CHECK(count_variants(folder, "edited.json") == 5);
  folder.edit("[\n", R"([{"Name": "Q", "Type": "string", "Values": "['', 'cub::X', 1]"},)");
  CHECK(count_variants(folder, "edited.json") == 6);
  succeed(folder, R"(sed 's/  /\t/g; s/$/\r/; 1s/^/\xef\xbb\xbf/' ramp.json > 'My 1.JSON')");
  CHECK(count_variants(folder, "'My 1.JSON'") == 2);
  CHECK_CONTAINS(folder.run("tilesmith space ramp.json items=2").err, "no parameter 'items'");
}

TEST_CASE("a T1 file past a limit, or with a key twice, is refused") {
  const Specifications folder;
  const auto refusal = [&] {
    return folder.run("ulimit -v 100000; tilesmith space edited.json").err;
  };
  folder.edit("\"Type\"", "\"Values\": \"[4]\", \"Type\"");
  CHECK_CONTAINS(refusal(), "edited.json:4: duplicate key 'Values'");
  std::string parameters = "[";
  for (int i = 0; i < 65; ++i) {
    parameters += fmt::format(R"({{"Name": "p{}", "Type": "int", "Values": "[1]"}},)", i);
  }
  folder.edit("[", parameters);
  CHECK_CONTAINS(refusal(), "more than 64 parameters");
  succeed(folder, "truncate -s 1G edited.json");
  CHECK_CONTAINS(refusal(), "the file is larger than 1 MiB");
}

TEST_CASE("what is wrong or unsupported in a T1 file is named, with its line") {
  const Specifications folder;
  struct Case {
    const char* from;
    const char* to;
    const char* message;
  };
  const std::vector<Case> cases{
      {"\"[8]\"}", "\"[8]\"", ": invalid JSON: parse error at line 5"},
      {"\"ConfigurationSpace", "\"Space", ":1: a .json file is taken for T1"},
      {"Conditions", "Condition", ":7: unknown key 'Condition'"},
      {"[8]", "range(10**12)", ":4: in 'range(10**12)': range() has"},
      {"[8]", "range(5000)", ":4: in 'range(5000)': the list has more than 4096"},
      {"[8]", "[-8]", ":4: in '[-8]': -8 is not of the Type uint"},
      {"\"[8]\"", "[8]", ":4: Values is a string"},
      {"/ ITEMS *", "/ ITEM *", ":7: in '2 <= THREADS / ITEM * 0.9': unknown name 'ITEM'"},
      {"CUDA", "OpenCL", ":11: the Language 'OpenCL' is not supported"},
      {"ramp.cu", "absent.cu", ":13: cannot read absent.cu"},
      {"60 / ITEMS", "ProblemSize[0]", ":10: the key 'ProblemSize' is missing"},
      {"\"Size\": 60", "\"Size\": \"ITEMS\"", ":19: in 'ITEMS': a Size cannot vary"},
      {"\"Size\": 60", "\"Size\": 1e11", ":20: a Generator may make"},
      {"Generator", "Script", ":20: the FillType 'Script' is not supported"},
      {"i / 4", "4 / (i - 1)", ":20: in '4 / (i - 1) if i % 2 else 0': division by zero"},
      {"int32", "custom", ":21: the Type 'custom' is not supported"},
      {"60, \"TypeSize", "61, \"TypeSize", ":22: steps.bin has 240 bytes"},
      {"Symbol", "Local", ":25: the MemoryType 'Local' is not supported"},
      {"60.0", "60.5", ":27: the FillValue of an integer is a fraction"},
      {"\"TargetName\": \"y", "\"TargetName\": \"z", ":30: unknown Vector argument 'z'"},
      {"SideBySideComparison", "Close", ":32: the ValidationMethod 'Close' is not"}};
  for (const auto& [from, to, message] : cases) {
    folder.edit(from, to);
    const Result result = folder.run("tilesmith tune edited.json --device host");
    CHECK(result.status == 2);
    CHECK_CONTAINS(result.err, std::string("edited.json") + message);
  }
  CHECK(folder.run("test -e tilesmith.db").status == 1);
}

void with_references(const std::string& device) {
  const Specifications folder;
  // The first variant is the wrong one, so only the file's answer can tell.
  CHECK(query(folder, "tilesmith tune ramp.json --device " + device).only().at("ITEMS") == "2");
  CHECK(folder.outcome("ramp", "ITEMS", "3") == "wrong_result");
  succeed(folder, "tilesmith export ramp");
  folder.write("steps.bin", std::string(240, '\0'));
  CHECK_CONTAINS(folder.run("tilesmith export ramp").err, "steps.bin");
}

void with_defaults(const std::string& device) {
  const Specifications folder;
  succeed(folder, "tilesmith tune smooth.json --device " + device);
  CHECK(folder.outcome("smooth", "tile", "4") == "wrong_result");
  CHECK(folder.outcome("smooth", "tile", "2") == "ok");
  CHECK(folder.outcome("smooth", "tile", "1") == "ok");
}

TEST_ON_EACH_DEVICE("a T1 file's variants are checked against its references", with_references)
TEST_ON_EACH_DEVICE("a T1 file without references trusts its default variant", with_defaults)

TEST_CASE("a T1 file runs with what the other tools ignore or allow") {
  const Specifications folder;
  succeed(folder, "mkdir headers && echo '#define BONUS (warp_size - 7)' > headers/bonus.h");
  folder.write("ramp.cu", "#include <bonus.h>\n" + folder.read("ramp.cu"));
  succeed(
      folder,
      R"(sed -i 's/^__global__/template <class T> __global__/; s/int first/INDEX first/' ramp.cu)");
  succeed(folder, "sed -i s/THREADS/warp_size/ ramp.cu ramp.json");
  const std::vector<std::pair<std::string, std::string>> changes{
      {R"("-D BONUS=1")", R"("-I", "headers", "-arch sm_70")"},
      {R"("Conditions")", R"("Constraints": [], "Conditions")"},
      {R"("KernelName")", R"("SimulationInput": "old", "SharedMemory": null, "Notes": 1,
                             "KernelTypeNames": ["unsigned int"], "KernelName")"},
      {R"({"Name": "ITEMS")", R"({"Name": "INDEX", "Type": "string", "Values": "['long long']",
                                 "Default": "long long"}, {"Name": "ITEMS")"},
      {R"("TypeSize": 4)", R"("TypeSize": 1, "Comment": "")"},
      {"ReadOnly", "ReadWrite"}};
  for (const auto& [from, to] : changes) {
    folder.edit(from, to);
    succeed(folder, "mv edited.json ramp.json");
  }
  const Record winner = query(folder, "tilesmith tune ramp.json --device host").only();
  CHECK(winner.at("ITEMS") == "2");
  CHECK(winner.at("warp_size_") == "8");
}

TEST_CASE("a T1 reference has KTT's threshold and methods") {
  const Specifications folder;
  const auto passes = [&](const std::string& error, const std::string& members) {
    folder.edit(R"("ValidationMethod": "SideBySideComparison", "ValidationThreshold": 0.01)",
                members);
    succeed(folder, "rm -f tilesmith.db; sed -i 's/101.5/101.5 + " + error + "/' edited.json");
    const int status = folder.run("tilesmith tune edited.json ITEMS=2 --device host").status;
    REQUIRE(status != 2);
    return status == 0;
  };
  const std::string by_default = R"("ValidationMethod": "SideBySideComparison")";
  CHECK(passes("0.00006", by_default));
  CHECK(!passes("0.00015", by_default));
  const std::string in_sum =
      R"("ValidationMethod": "AbsoluteDifference", "ValidationThreshold": 6)";
  CHECK(passes("0.09", in_sum));
  CHECK(!passes("0.11", in_sum));
}

TEST_CASE("a T1 kernel gets nvcc only if NVRTC could not compile it") {
  const Specifications folder;
  const std::string kernel = folder.read("ramp.cu");
  const auto compiler = [&](const std::string& first_lines) {
    folder.write("ramp.cu", first_lines + "\n" + kernel);
    return t1::load_operation(folder.path("ramp.json")).families[0].program.compiler;
  };
  for (const char* lines :
       {"#include <cuda_fp16.h>", "// #include <vector>", "typedef unsigned uint; uint x;",
        "#ifndef __CUDACC_RTC__\n#include <vector>\n#endif",
        "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif"}) {
    CHECK_MESSAGE(compiler(lines).empty(), std::string(lines));
  }
  for (const char* lines : {"#include \"stdio.h\"", "#include <cuda.h>", "const float pi = M_PI;",
                            "uint x;", "#if ITEMS == 2\n#include <vector>\n#endif",
                            "__global__ void k() {}\nvoid f() { k<<<1, 1>>>(); }"}) {
    CHECK_MESSAGE(compiler(lines) == "nvcc", std::string(lines));
  }
}

TEST_CASE("a T1 file's arrays are made again if the cache has damaged them") {
  const Specifications folder;
  const auto arrays = [&] {
    return succeed(folder,
                   "TILESMITH_CACHE=cache tilesmith compile ramp.json --arch host --source "
                   ">/dev/null && cksum cache/t1/*.npy")
        .out;
  };
  const std::string sound = arrays();
  succeed(folder, "for each in cache/t1/*.npy; do truncate -s -1 $each; printf x >>$each; done");
  CHECK(arrays() == sound);
}

TEST_CASE("a T1 file keeps its trials through edits of its space that change no variant") {
  const Specifications folder;
  const auto searched_after = [&](const std::string& edit) {
    succeed(folder, "sed -i '" + edit + "' smooth.json");
    succeed(folder, "tilesmith tune smooth.json --device host --strategy exhaustive");
    return query(folder, "tilesmith trials smooth --stage search").size();
  };
  CHECK(searched_after("s/max(width) - 1/max(tile)/") == 3);
  CHECK(searched_after("s/4, 2, 1/4, 2, 1, 3/") == 4);
  CHECK(searched_after("s/width == 3/tile != 4 and &/") == 4);
  CHECK(query(folder, "tilesmith best smooth").only().at("stale").empty());
  // The input is as long as max(tile) says.
  CHECK(searched_after("s/4, 2, 1, 3/&, 5/") == 8);
  CHECK(searched_after("s/: 1.0}/: 2.0}/") == 12);
}

TEST_CASE("a T1 kernel that adds atomically may give other bits each time") {
  const Specifications folder;
  const std::string kernel = folder.read("ramp.cu");
  const std::string tune = "tilesmith tune ramp.json ITEMS=2 --device host";
  folder.write("ramp.cu", kernel + "// atomicAdd\n");
  CHECK(query(folder, tune).only().at("atomics") == "0");
  folder.write("ramp.cu", kernel + "__device__ void add(float* x) { atomicAdd(x, 1.0f); }\n");
  CHECK(query(folder, tune).only().at("atomics") == "1");
  CHECK(folder.run(tune + " --deterministic true").status != 0);
}

TEST_CASE("a T1 file's budget holds unless the command line has one") {
  const Specifications folder;
  folder.edit("\"Search\"",
              R"("Budget": [{"Type": "ConfigurationCount", "BudgetValue": 1}], "Search")");
  CHECK(folder.run("tilesmith tune edited.json --device host").status == 1);
  CHECK(query(folder, "tilesmith trials edited").only().at("ITEMS") == "3");
  succeed(folder, "tilesmith tune edited.json --device host --trials 2");
}

}  // namespace
}  // namespace tilesmith::test
