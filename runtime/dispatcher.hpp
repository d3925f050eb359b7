// The body of an exported header: chooses a kernel for a call, and launches it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/choice.hpp"
#include "runtime/legal_call.hpp"
#include "runtime/loader.hpp"
#include "runtime/notation.hpp"
#include "runtime/plan.hpp"
#include "runtime/status.hpp"

namespace tilesmith::runtime {

struct Choice {
  Match match = Match::general;
  bool same_device = false;  // False if it was tuned on a card of another name.
  const char* variant = "";
  const char* tuned_for = "";
};

struct ShippedKernel {
  const char* device;
  const char* architecture;
  const char* problem_key;
  const char* problem;  // In notation: (problem (field "m" 16) ...)
  bool general;
  const char* variant;
  const char* plan;
  std::string_view image;
};

template <class Number>
std::uint64_t bits_of(Number number) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const void*>(&number), sizeof number);
  return bits;
}

// The word that an enumerator stands for. One that is out of range stays a number, and is refused.
template <class Enumeration>
Value word_of(Enumeration value, std::initializer_list<const char*> words) {
  const auto index = static_cast<std::size_t>(value);
  if (index >= words.size()) return static_cast<Integer>(value);
  return std::string(words.begin()[index]);
}

// What device allocators promise. Pointers that have it count as meeting every alignment guard.
inline constexpr std::size_t default_alignment = 256;

template <class Platform>
class Dispatcher {
 public:
  Dispatcher(const char* signature, std::vector<ShippedKernel> kernels)
      : signature_(read_signature(read_tree(signature))), kernels_(std::move(kernels)) {
    for (const ShippedKernel& kernel : kernels_) {
      Scope problem;
      for (const Node& field : read_tree(kernel.problem).children) {
        problem[as_word(field[0].value)] = field[1].value;
      }
      offers_.push_back(
          {kernel.device, kernel.architecture, problem, kernel.general, read_tree(kernel.plan)});
    }
  }

  Choice choose(const Scope& fields) {
    const Scope call = legal(with_buffers_at(signature_, fields, aligned_address));
    const std::size_t index = select(call).first;
    return {match(signature_, offers_[index], call), offers_[index].device == loader_.device().name,
            kernels_[index].variant, kernels_[index].problem_key};
  }

  // Enough for the first choice on pointers that are multiples of `alignment`, and for some kernel
  // on any legal pointers. Never less than for the default alignment, which is what run() demands.
  std::size_t workspace_size(const Scope& fields, std::size_t alignment = default_alignment) {
    if (alignment == 0 || (alignment & (alignment - 1)) != 0) {
      throw IllegalCall("the alignment is not a power of two");
    }
    const Scope call = legal(with_buffers_at(signature_, fields, aligned_address));
    Integer bytes = select(call).second.workspace_bytes;
    if (alignment < default_alignment) {
      bytes = std::max(bytes, select(only_aligned_to(alignment, call)).second.workspace_bytes);
    }
    const Scope unaligned = only_aligned_to(1, call);
    std::optional<Integer> least;
    for (const std::size_t index : ranking(unaligned)) {
      const std::optional<Schedule> found = schedule(offers_[index].plan, unaligned, 0);
      if (found && (!least || found->workspace_bytes < *least) &&
          !loader_.why_unlaunchable(kernels_[index].image, found->commands)) {
        least = found->workspace_bytes;
      }
      if (least && *least <= bytes) break;
    }
    bytes = std::max(bytes, least.value_or(0));
    // The spare bytes let the caller's workspace start anywhere.
    return static_cast<std::size_t>(bytes == 0 ? 0 : bytes + scratch_alignment);
  }

  // `key` holds the bits of everything that `describe` puts in the call's scope. A thread that
  // repeats a call goes straight to its prepared launches.
  template <std::size_t Words, class Describe>
  void run(const std::array<std::uint64_t, Words>& key, const Describe& describe, void* workspace,
           std::size_t workspace_bytes, void* stream) {
    using Key = std::tuple<std::array<std::uint64_t, Words>, std::uint64_t, void*, std::size_t>;
    const auto prepared = [&] {
      return prepare(describe(), reinterpret_cast<Address>(workspace), workspace_bytes);
    };
    // A destructor that runs at exit may call after the thread's own objects are gone.
    static thread_local bool forgotten = false;
    struct Recent : std::map<Key, Job> {
      ~Recent() { forgotten = true; }
    };
    if (forgotten) return prepared()(stream);
    static thread_local Recent recent;
    const Key full_key{key, Platform::context(), workspace, workspace_bytes};
    auto found = recent.find(full_key);
    if (found == recent.end()) {
      if (recent.size() >= most_remembered) recent.clear();
      found = recent.emplace(full_key, prepared()).first;
    }
    found->second(stream);
  }

 private:
  using Selection = std::pair<std::size_t, Schedule>;
  using RankingKey = std::pair<const DeviceIdentity*, std::vector<Value>>;

  static constexpr std::size_t most_remembered = 4096;
  static constexpr Integer unlimited = std::numeric_limits<Integer>::max();

  // Moves each buffer to an odd multiple of `alignment`, or of its element's size if that is more.
  Scope only_aligned_to(std::size_t alignment, Scope call) const {
    for (const BufferSignature& buffer : signature_.buffers) {
      call[buffer.name] =
          aligned_address + std::max(static_cast<Integer>(alignment), element_bytes(buffer, call));
    }
    return call;
  }

  Scope legal(Scope given) {
    Scope call = legal_call(signature_, std::move(given));
    call["sm_count"] = loader_.device().sm_count;
    return call;
  }

  // Ranking evaluates every offer's traits, which is too slow to repeat for each new pointer. So it
  // sees only the pointers' alignments, and is remembered.
  std::vector<std::size_t> ranking(Scope call) {
    for (const BufferSignature& buffer : signature_.buffers) {
      const Integer low = as_integer(call.at(buffer.name)) & Integer{default_alignment - 1};
      call[buffer.name] = aligned_address + (low & -low);
    }
    RankingKey key{&loader_.device(), {}};
    for (const auto& entry : call) {
      const auto* real = std::get_if<double>(&entry.second);  // A NaN would break the map's order.
      key.second.push_back(real != nullptr ? static_cast<Integer>(bits_of(*real)) : entry.second);
    }
    const std::lock_guard<std::mutex> lock(mutex_);
    if (const auto found = rankings_.find(key); found != rankings_.end()) return found->second;
    if (rankings_.size() >= most_remembered) rankings_.clear();
    return rankings_[key] = rank(signature_, offers_, *key.first, call);
  }

  // The first kernel that admits the call, that the device can launch, and whose scratch fits in
  // `room`.
  Selection select(const Scope& call, Address workspace = 0, Integer room = unlimited) {
    bool admitted = false;
    std::optional<std::string> first_reason;
    for (const std::size_t index : ranking(call)) {
      std::optional<Schedule> found = schedule(offers_[index].plan, call, workspace);
      if (!found) continue;
      if (std::optional<std::string> why =
              loader_.why_unlaunchable(kernels_[index].image, found->commands)) {
        if (!first_reason) first_reason = std::move(why);
        continue;
      }
      if (found->workspace_bytes <= room) return {index, std::move(*found)};
      admitted = true;
    }
    if (admitted) {
      throw Refusal(Status::workspace_too_small,
                    "these pointers need more workspace: give workspace_size() their alignment");
    }
    if (first_reason) throw DeviceError(*first_reason);
    std::string cause = "this header has no " + signature_.name + " kernel for " +
                        loader_.device().architecture + " that admits the call";
    const char* separator = " with ";
    for (const Field& field : signature_.fields) {
      if (field.role != Role::attribute) continue;
      const Value& value = call.at(field.name);
      std::array<char, 32> number{};
      if (!is_word(value)) std::snprintf(number.data(), number.size(), "%.15g", as_real(value));
      cause += std::exchange(separator, " ") + field.name + "=" +
               (is_word(value) ? as_word(value) : number.data());
    }
    throw Refusal(Status::no_kernel, cause);
  }

  Job prepare(const Scope& given, Address workspace, std::size_t bytes) {
    const Scope call = legal(given);
    if (workspace == 0) bytes = 0;
    if (const std::size_t needed = workspace_size(given); bytes < needed) {
      throw Refusal(Status::workspace_too_small,
                    "the call needs a workspace of " + std::to_string(needed) + " bytes");
    }
    const Address skip = (Address{0} - workspace) % scratch_alignment;
    const auto room =
        static_cast<Integer>(std::min<Address>(bytes > skip ? bytes - skip : 0, unlimited));
    const auto [index, chosen] = select(call, workspace + skip, room);
    require_apart(signature_, call,
                  {static_cast<Integer>(workspace + skip), chosen.workspace_bytes});
    return loader_.module(kernels_[index].image).prepare(chosen.commands);
  }

  Signature signature_;
  std::vector<ShippedKernel> kernels_;
  std::vector<Offer> offers_;
  std::mutex mutex_;
  std::map<RankingKey, std::vector<std::size_t>> rankings_;
  Loader<Platform> loader_;
};

}  // namespace tilesmith::runtime
