// A call of decode_attention in bf16, and its answer from the last rows of plain causal attention.
#pragma once

#include <cstdint>
#include <cstring>

#include "tests/templates/plain_attention.hpp"

namespace tilesmith::test {

// Q is [b][queries][heads][d], and the cache is [page][slot][kv_heads][d].
struct Decoding {
  static constexpr int keys = 150, heads = 4, kv_heads = 2, queries = 3, d = 64;

  int page_size;
  std::vector<int> lengths;
  std::vector<int> table;  // The pages of each sequence in turn.
  std::vector<std::uint16_t> q = random_bf16(lengths.size() * queries * heads * d);
  std::vector<std::uint16_t> k = random_bf16(table.size() * page_size * kv_heads * d);
  std::vector<std::uint16_t> v = random_bf16(k.size() + 1);  // Another count, for other values.

  static std::vector<std::uint16_t> random_bf16(std::size_t count) {
    std::vector<std::uint16_t> narrow;
    for (const float value : random_operands(count)) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, &value, sizeof bits);
      narrow.push_back(bits >> 16);
    }
    return narrow;
  }

  static float widened(std::uint16_t narrow) {
    const std::uint32_t bits = std::uint32_t{narrow} << 16;
    float value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }

  std::vector<float> gathered(const std::vector<std::uint16_t>& cache, int sequence,
                              int head) const {
    const std::size_t pages_each = table.size() / lengths.size();
    std::vector<float> rows;
    for (int key = 0; key < lengths[sequence]; ++key) {
      const int slot = table[sequence * pages_each + key / page_size] * page_size + key % page_size;
      const int first = (slot * kv_heads + head / (heads / kv_heads)) * d;
      for (int i = 0; i < d; ++i) rows.push_back(widened(cache[first + i]));
    }
    return rows;
  }

  std::vector<double> answer(double scale) const {
    std::vector<double> output(q.size());
    for (int pair = 0; pair < static_cast<int>(lengths.size()) * heads; ++pair) {
      const int sequence = pair / heads, head = pair % heads, length = lengths[sequence];
      const auto for_each_element = [&](auto visit) {
        for (int query = std::max(0, queries - length); query < queries; ++query) {
          const int in_call = ((sequence * queries + query) * heads + head) * d;
          for (int i = 0; i < d; ++i) visit(in_call + i, (length - queries + query) * d + i);
        }
      };
      const std::vector<float> own_keys = gathered(k, sequence, head);
      std::vector<float> own_queries(own_keys.size());
      for_each_element([&](int in_call, int own) { own_queries[own] = widened(q[in_call]); });
      const std::vector<double> all =
          plain_attention(own_queries.data(), own_keys.data(), gathered(v, sequence, head).data(),
                          length, d, true, scale);
      for_each_element([&](int in_call, int own) { output[in_call] = all[own]; });
    }
    return output;
  }
};

}  // namespace tilesmith::test
