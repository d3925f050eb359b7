// The graphs of NTHU's parallel programming course. The input is little-endian int32: V, E, and E
// times a source, a destination and a weight. The output is the matrix of distances as it is.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>

#include "support/lists.hpp"
#include "support/npy.hpp"
#include "tuner/formats/format.hpp"

namespace tilesmith {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::int32_t unreachable = (1 << 30) - 1;
constexpr std::int32_t most_vertices = 1 << 20;  // Their distances take 4 TiB.

struct Header {
  std::int32_t vertices;
  std::int32_t edges;
};

struct Edge {
  std::int32_t source;
  std::int32_t destination;
  std::int32_t weight;
};

struct Arc {
  std::int32_t destination;
  std::int32_t weight;
};

// The edges by source, so that any rows of the matrix can be filled without the rest.
using Graph = std::vector<std::vector<Arc>>;

template <class Record>
Record record_at(std::string_view bytes, std::size_t offset) {
  Record record;
  std::memcpy(&record, &bytes[offset], sizeof record);
  return record;
}

Header read_header(std::string_view bytes, const Location& file) {
  if (is_npy(bytes)) throw InputError(file, "it is an .npy array; say D=FILE -o OUTPUT.npy");
  const std::string_view start = bytes.substr(0, sizeof(Header));
  if (!start.empty() && start.find_first_not_of("0123456789, \t\r\n\xEF\xBB\xBF") == start.npos) {
    throw InputError(file, "it is text, and a graph is binary: int32 V, E, and E edges");
  }
  if (start.size() < sizeof(Header)) {
    throw InputError(file, "it is too short: it has {} byte(s), and V and E take 8", bytes.size());
  }
  const auto header = record_at<Header>(bytes, 0);
  if (header.vertices < 1 || header.edges < 0) {
    throw InputError(file,
                     "V must be positive and E not negative, but they are {} and "
                     "{} as little-endian int32",
                     header.vertices, header.edges);
  }
  const std::size_t expected = sizeof(Header) + sizeof(Edge) * header.edges;
  if (bytes.size() != expected) {
    throw InputError(file,
                     "it is too {}: it has {} bytes, and V = {}, E = {} as "
                     "little-endian int32 call for {}",
                     bytes.size() < expected ? "short" : "long", bytes.size(), header.vertices,
                     header.edges, expected);
  }
  if (header.vertices > most_vertices) {
    throw InputError(file, "a graph of {} vertices is too large for any device", header.vertices);
  }
  return header;
}

Graph read_graph(std::string_view bytes, const Header& header, const Location& file) {
  const auto edge_at = [&](std::int32_t number) {
    return record_at<Edge>(bytes, sizeof(Header) + sizeof(Edge) * number);
  };
  std::vector<std::size_t> degrees(header.vertices);
  for (std::int32_t number = 0; number < header.edges; ++number) {
    const Edge edge = edge_at(number);
    const auto fault = [&](const std::string& cause) {
      return InputError(file, "edge {} of {}, from {} to {}: {}", number + 1, header.edges,
                        edge.source, edge.destination, cause);
    };
    for (const std::int32_t vertex : {edge.source, edge.destination}) {
      if (vertex >= 0 && vertex < header.vertices) continue;
      throw fault(fmt::format("vertex {} is out of range (0 to {})", vertex, header.vertices - 1));
    }
    if (edge.weight < 0) throw fault(fmt::format("the weight {} is negative", edge.weight));
    ++degrees[edge.source];
  }
  Graph graph(header.vertices);
  for (std::int32_t number = 0; number < header.edges; ++number) {
    const auto [source, destination, weight] = edge_at(number);
    graph[source].reserve(degrees[source]);
    if (source != destination) graph[source].push_back({destination, weight});
  }
  return graph;
}

// Of each vertex's edges. Among duplicates only the lightest counts.
std::vector<Integer> heaviest_edges(const Graph& graph) {
  std::vector<std::int32_t> row(graph.size());
  return transformed(graph, [&](const std::vector<Arc>& arcs) {
    Integer heaviest = 0;
    for (const auto& [to, weight] : arcs) row[to] = weight;
    for (const auto& [to, weight] : arcs) row[to] = std::min(row[to], weight);
    for (const auto& [to, weight] : arcs) heaviest = std::max<Integer>(heaviest, row[to]);
    return heaviest;
  });
}

// A shortest path leaves each vertex at most once, and one of them not at all.
void refuse_overflow(const std::vector<Integer>& heaviest, const Location& file) {
  const Integer longest =
      std::reduce(heaviest.begin(), heaviest.end()) - std::ranges::min(heaviest);
  if (longest < unreachable) return;
  throw InputError(file,
                   "the weights could overflow: a path may be as long as {}, "
                   "and {} already stands for unreachable",
                   longest, unreachable);
}

void fill_rows(const Graph& graph, const Rows& rows) {
  for (Integer done = 0; done < rows.count; ++done) {
    const auto row = rows.as<std::int32_t>().subspan(done * rows.columns, rows.columns);
    std::ranges::fill(row, unreachable);
    row[rows.first + done] = 0;
    for (const auto& [destination, weight] : graph[rows.first + done]) {
      row[destination] = std::min(row[destination], weight);
    }
  }
}

Task read_task(const FormatRequest& request, Reporter& /*reporter*/) {
  const Location file{request.input};
  const Contents contents = map_file(request.input);
  const Header header = read_header(contents.bytes, file);
  const auto graph = std::make_shared<const Graph>(read_graph(contents.bytes, header, file));
  refuse_overflow(heaviest_edges(*graph), file);
  Output output{request.output};
  if (extension_of(output.path) == ".npy")
    output.write = npy_writer({header.vertices, header.vertices});
  return {{{"V", Integer{header.vertices}}},
          {{"D", [graph](const Rows& rows) { fill_rows(*graph, rows); }}},
          {{"D", output}}};
}

void check_matrix(const Scope& problem, const Arrays& inputs, Reporter& /*reporter*/) {
  const Array& matrix = inputs.at("D");
  const Integer vertices = as_integer(problem.at("V"));
  std::vector<Integer> heaviest(vertices);
  std::vector<std::int32_t> row(vertices);
  for (Integer from = 0; from < vertices; ++from) {
    convert(matrix.type, &matrix.contents.bytes[from * vertices * matrix.type.bytes],
            element_type("i32"), row.data(), vertices, matrix.origin);
    for (Integer to = 0; to < vertices; ++to) {
      if (row[to] < 0 || row[to] > (to == from ? 0 : unreachable)) {
        throw InputError({matrix.origin},
                         "D[{}, {}] is {}; the diagonal must be 0, and a weight from 0 "
                         "to {}, which stands for no edge",
                         from, to, row[to], unreachable);
      }
      if (row[to] != unreachable) heaviest[from] = std::max<Integer>(heaviest[from], row[to]);
    }
  }
  refuse_overflow(heaviest, {matrix.origin});
}

}  // namespace

FileFormat apsp_format() { return {"apsp", read_task, check_matrix, {}}; }

}  // namespace tilesmith
