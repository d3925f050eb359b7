#include "tuner/formats/call_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <exception>
#include <map>

#include "tuner/formats/blas_call.hpp"

namespace tilesmith {
namespace {

using Text = std::string_view;

// As a log's last line often is, when its program was killed.
struct Incomplete : std::exception {};

template <class Number = Integer>
Number number(Text text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) throw Incomplete();
  return value;
}

struct Words : std::vector<Text> {
  Words(Text text, Text separators) {
    for (std::size_t end = 0, at = 0; (at = text.find_first_not_of(separators, end)) != Text::npos;)
      push_back(text.substr(at, (end = text.find_first_of(separators, at)) - at));
  }

  bool has(Text word) const { return std::ranges::count(*this, word) > 0; }

  Text word(std::size_t index) const {
    return index < size() ? (*this)[index] : throw Incomplete();
  }

  Text after(Text key, std::size_t steps = 1) const {
    return word(std::ranges::find(*this, key) - begin() + steps);
  }

  Text after_or(Text key, Text otherwise) const { return has(key) ? after(key) : otherwise; }
};

LoggedCall left_out(std::string why) { return {.left_out = std::move(why)}; }

// `types` are those of the matrices, in the library's spelling.
LoggedCall product(BlasCall call, std::vector<Text> types, Text batch, bool has_epilogue) {
  static const std::map<Text, const char*> dtypes{
      {"Half", "f16"},  {"BFloat16", "bf16"}, {"float", "f32"},   {"double", "f64"},
      {"tf32", "f32"},  {"R_16F", "f16"},     {"R_16BF", "bf16"}, {"R_32F", "f32"},
      {"R_64F", "f64"}, {"f16_r", "f16"},     {"bf16_r", "bf16"}, {"f32_r", "f32"},
      {"f64_r", "f64"}};
  if (number(batch) != 1) return left_out("gemm takes no batch");
  types.erase(std::unique(types.begin(), types.end()), types.end());
  if (types.size() > 1 || !dtypes.contains(types[0])) {
    return left_out(fmt::format("gemm has no dtype for {:.20}", fmt::join(types, " with ")));
  }
  call.dtype = dtypes.at(types[0]);
  // All that a scalar does to the time is that C is read, or not.
  call.beta = call.beta != 0 ? 1 : 0;
  return {"gemm", gemm_fields(call), "", has_epilogue};
}

// GemmTunableOp_Half_TN,tn_M_N_K_ld_A_B_C, with _B_COUNT for a batch.
LoggedCall read_tunableop(Text line) {
  const Words columns(line, ",;\" \t\r");
  const Words name(columns.word(0), "_");
  const Words sizes(columns.word(1), "_");
  if (name.word(0) == "ScaledGemmTunableOp") return left_out("gemm takes no scales");
  if (sizes.word(0).size() != 2) throw Incomplete();
  const auto pitch = [&](int i) { return sizes.has("ld") ? number(sizes.after("ld", i)) : 0; };
  return product({.transpose_a = sizes[0][0] != 'n' && sizes[0][0] != 'N',
                  .transpose_b = sizes[0][1] != 'n' && sizes[0][1] != 'N',
                  .m = number(sizes.word(1)),
                  .n = number(sizes.word(2)),
                  .k = number(sizes.word(3)),
                  .lda = pitch(1),
                  .ldb = pitch(2),
                  .ldc = pitch(3)},
                 {name.word(1)}, sizes.after_or("B", "1"), name[0] == "GemmAndBiasTunableOp");
}

// Adesc=[type=R_16F rows=M cols=K ld=A] ... computeDesc=[... transa=OP_T] ... beta=0. Whatever has
// its default is left out.
LoggedCall read_cublaslt(Text line) {
  const auto group = [&](Text start) {
    const std::size_t first = line.find(start);
    const std::size_t last = line.find(']', first);
    if (last == Text::npos) throw Incomplete();
    return Words(line.substr(first, last - first), "[ =");
  };
  const Words a = group("Adesc=["), b = group("Bdesc=["), d = group("Ddesc=[");
  const Words compute = group("computeDesc=[");
  const auto order = [](const Words& matrix) { return matrix.after_or("order", "ORDER_COL"); };
  for (const Text each : {order(a), order(b), order(d)}) {
    if (each != "ORDER_COL" && each != "ORDER_ROW") return left_out("gemm takes no tiled layout");
  }
  const auto is_set = [&](Text flag) { return compute.after_or(flag, "OP_N") != "OP_N"; };
  return product({.column_major = order(d) == "ORDER_COL",
                  .transpose_a = is_set("transa") != (order(a) != order(d)),
                  .transpose_b = is_set("transb") != (order(b) != order(d)),
                  .m = number(d.after("rows")),
                  .n = number(d.after("cols")),
                  .k = number(a.after(is_set("transa") ? "rows" : "cols")),
                  .lda = number(a.after("ld")),
                  .ldb = number(b.after("ld")),
                  .ldc = number(d.after("ld")),
                  .beta = Words(line, " =\r").after_or("beta", "0") == "0" ? 0.0 : 1.0},
                 {a.after("type"), b.after("type"), d.after("type")}, d.after_or("batchCount", "1"),
                 compute.after_or("epilogue", "EPILOGUE_DEFAULT") != "EPILOGUE_DEFAULT");
}

// The command line of hipblaslt-bench or rocblas-bench that would repeat the call.
LoggedCall read_bench_command(Text line) {
  const Words flags(line, " \t\r");
  const Text routine = flags.after_or("-f", "gemm");
  if (!routine.starts_with("gemm") || routine.starts_with("gemmt")) {
    return left_out(fmt::format("there is no operation for {:.40}", routine));
  }
  if (flags.has("--grouped_gemm")) return left_out("gemm takes no batch");
  const auto is_set = [&](Text flag, Text alias) {
    return flags.after_or(flag, flags.after_or(alias, "N")) != "N";
  };
  const auto type = [&](Text flag) { return flags.after(flags.has(flag) ? flag : "-r"); };
  return product(
      {.transpose_a = is_set("--transA", "--transposeA"),
       .transpose_b = is_set("--transB", "--transposeB"),
       .m = number(flags.after("-m")),
       .n = number(flags.after("-n")),
       .k = number(flags.after("-k")),
       .lda = number(flags.after_or("--lda", "0")),
       .ldb = number(flags.after_or("--ldb", "0")),
       .ldc = number(flags.after_or("--ldd", flags.after_or("--ldc", "0"))),
       .beta = number<double>(flags.after_or("--beta", "0"))},
      {type("--a_type"), type("--b_type"), type("--c_type"),
       flags.after_or("--d_type", type("--c_type"))},
      flags.after_or("--batch_count", flags.after_or("--batch", "1")),
      flags.has("--bias_vector") || flags.after_or("--activation_type", "none") != "none");
}

// - OPERATION: {NAME: VALUE, ...}
LoggedCall read_record(Text line) {
  const Words words(line, " :{,}\t\r");
  if (line.find('}') == Text::npos || words.size() % 2 != 0) throw Incomplete();
  LoggedCall call{std::string(words.word(1))};
  for (std::size_t i = 2; i < words.size(); i += 2) {
    call.fields.push_back(fmt::format("{}={}", words[i], words[i + 1]));
  }
  return call;
}

std::optional<LoggedCall> read_call(Text line) {
  const auto has = [&](Text part) { return line.find(part) != Text::npos; };
  // A higher level of cuBLASLt's log has each call once more, as [Api].
  if (has("[Trace][cublasLt") && has("Matmul]")) return read_cublaslt(line);
  for (const Text program : {"hipblaslt-bench ", "rocblas-bench "}) {
    if (has(program)) return read_bench_command(line.substr(line.find(program)));
  }
  if (line.substr(0, line.find(',')).find("TunableOp_") != Text::npos) return read_tunableop(line);
  if (line.starts_with("- ") && has(": {")) return read_record(line);
  return std::nullopt;
}

}  // namespace

std::optional<LoggedCall> read_logged_call(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  int count = 0;
  const Text rest(std::from_chars(line.begin(), line.end(), count).ptr, line.end());
  const bool is_counted = count > 0 && rest.starts_with(' ');
  std::optional<LoggedCall> call;
  try {
    call = read_call(is_counted ? rest.substr(1) : line);
  } catch (const Incomplete&) {
    call = left_out("the line is incomplete or malformed");
  }
  if (call && is_counted) call->count = count;
  return call;
}

}  // namespace tilesmith
