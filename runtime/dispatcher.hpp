// The body of an exported header. Each thread remembers the problems that it has met, and the
// commands for them. Other pointers that are aligned alike only move the addresses in those.
#pragma once

#include <algorithm>
#include <atomic>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/legal_call.hpp"
#include "runtime/selector.hpp"

namespace tilesmith::runtime {

// The word that an enumerator stands for. One that is out of range stays a number, and is refused.
template <class Enumeration>
Value word_of(Enumeration value, std::initializer_list<const char*> words) {
  const auto index = static_cast<std::size_t>(value);
  if (index >= words.size()) return static_cast<Integer>(value);
  return std::string(words.begin()[index]);
}

template <class Words>
std::string_view bytes_of(const Words& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0]};
}

// Where a method takes `key` and `describe`, the second gives a Scope of the problem's fields, and
// the first is any bytes that determine those. A thread that knows the key does not ask for them.
template <class Platform>
class Dispatcher {
 public:
  Dispatcher(const char* signature, std::vector<ShippedKernel> kernels)
      : selector_(signature, std::move(kernels)) {}

  Choice choose(Scope fields) {
    Scope call =
        with_buffers_at(signature_, legal_problem(signature_, std::move(fields)), aligned_address);
    return selector_.choose(call);
  }

  // Enough for the first choice on pointers that are multiples of `alignment`, and for some kernel
  // on any legal pointers. Never less than for the default alignment, which is what run() demands.
  template <class Describe>
  std::size_t workspace_size(std::string_view key, const Describe& describe,
                             std::size_t alignment = default_alignment) {
    if (alignment == 0 || (alignment & (alignment - 1)) != 0) {
      throw IllegalCall("the alignment is not a power of two");
    }
    const std::shared_ptr<Problem> problem = known(key, describe);
    return size_for(*problem, Platform::context(), std::min(alignment, default_alignment));
  }

  // At least workspace_size(), at any alignment, for every problem from the one to the other.
  std::size_t workspace_bound(const Scope& smallest, const Scope& largest) {
    return with_spare_bytes(selector_.most_scratch(smallest, largest));
  }

  void preload() { selector_.preload(); }

  // `buffers` has an address for each buffer of the signature.
  template <class Describe>
  void run(std::string_view key, const Describe& describe, const Address* buffers, void* workspace,
           std::size_t bytes, void* stream) {
    const std::uint64_t context = Platform::context();
    const std::shared_ptr<Problem> problem = known(key, describe);
    require_usable(signature_, problem->footprints, buffers);
    const auto start = reinterpret_cast<Address>(workspace);
    if (start == 0) bytes = 0;
    if (const std::size_t needed = size_for(*problem, context, default_alignment); bytes < needed) {
      throw Refusal(Status::workspace_too_small,
                    "the call needs a workspace of " + std::to_string(needed) + " bytes");
    }
    const Address skip = (Address{0} - start) % scratch_alignment;
    const auto room =
        static_cast<Integer>(std::min<Address>(bytes > skip ? bytes - skip : 0, unlimited));
    problem->addresses.assign(buffers, buffers + signature_.buffers.size());
    problem->addresses.push_back(start + skip);

    Prepared& prepared = prepare(*problem, context, room);
    if (!prepared.job) {
      const Schedule& schedule = prepared.chosen.schedule;
      require_apart(signature_, problem->footprints, buffers,
                    {static_cast<Integer>(start + skip), schedule.workspace_bytes});
      prepared.job = prepared.chosen.module->prepare(schedule.commands);
    }
    prepared.job(stream);
  }

 private:
  static constexpr std::size_t most_problems = 1024;
  static constexpr std::size_t most_alignments = 64;  // For one problem.

  struct Prepared {
    typename Selector<Platform>::Selection chosen;
    std::vector<Address> addresses;  // That its commands have.
    Job job;                         // From those commands, or empty.
  };

  struct Problem {
    Scope call;
    std::vector<Footprint> footprints;
    std::vector<Address> addresses;  // Of the call at hand: the buffers', then the workspace's.
    // By context and alignment, and by context and each address's lowest byte.
    std::map<std::pair<std::uint64_t, std::size_t>, std::size_t> sizes;
    std::map<std::pair<std::uint64_t, std::string>, Prepared> prepared;
  };

  // The spare bytes let the caller's workspace start anywhere.
  static std::size_t with_spare_bytes(Integer scratch) {
    return static_cast<std::size_t>(scratch == 0 ? 0 : scratch + scratch_alignment);
  }

  template <class Describe>
  std::shared_ptr<Problem> known(std::string_view key, const Describe& describe) {
    Recent* const recent = Recent::of_thread();
    std::string own = std::string(key).append(serial_);
    if (recent != nullptr) {
      if (const auto found = recent->find(own); found != recent->end()) return found->second;
    }
    auto problem = std::make_shared<Problem>();
    problem->call = legal_problem(signature_, describe());
    problem->footprints = footprints_of(signature_, problem->call);
    if (recent == nullptr) return problem;
    if (recent->size() >= most_problems) recent->clear();
    return (*recent)[std::move(own)] = problem;
  }

  struct Recent : std::unordered_map<std::string, std::shared_ptr<Problem>> {
    // Null for a destructor that calls at exit, after the thread's own objects are gone.
    static Recent* of_thread() {
      if (is_gone) return nullptr;
      static thread_local Recent instance;
      return &instance;
    }
    ~Recent() { is_gone = true; }
    static inline thread_local bool is_gone = false;
  };

  // Puts each buffer at an odd multiple of `alignment`, or of its element's size if that is more.
  void suppose(Problem& problem, std::size_t alignment) const {
    problem.addresses.clear();
    for (const Footprint& each : problem.footprints) {
      const Address offset = std::max<Address>(alignment, each.element_bytes);
      problem.addresses.push_back(aligned_address + offset % default_alignment);
    }
    problem.addresses.push_back(0);
  }

  Scope& call_of(Problem& problem) const {
    for (std::size_t i = 0; i < signature_.buffers.size(); ++i) {
      problem.call[signature_.buffers[i].name] = static_cast<Integer>(problem.addresses[i]);
    }
    return problem.call;
  }

  std::size_t size_for(Problem& problem, std::uint64_t context, std::size_t alignment) {
    const auto found = problem.sizes.find({context, alignment});
    if (found != problem.sizes.end()) return found->second;
    selector_.record(problem.call);
    Integer bytes = 0;
    for (const std::size_t each : {default_alignment, alignment}) {
      suppose(problem, each);
      bytes = std::max(bytes, prepare(problem, context, unlimited).chosen.schedule.workspace_bytes);
    }
    suppose(problem, 1);
    bytes = std::max(bytes, selector_.least_scratch(call_of(problem), bytes).value_or(0));
    return problem.sizes[{context, alignment}] = with_spare_bytes(bytes);
  }

  // The commands for the problem's addresses, whose scratch fits in `room`.
  Prepared& prepare(Problem& problem, std::uint64_t context, Integer room) {
    static_assert(default_alignment == 256 && scratch_alignment == 256);
    const std::vector<Address>& addresses = problem.addresses;
    std::pair key{context, std::string()};
    for (const Address address : addresses) key.second += static_cast<char>(address);
    if (const auto found = problem.prepared.find(key); found != problem.prepared.end()) {
      auto& [chosen, before, job] = found->second;
      const bool fits = chosen.schedule.workspace_bytes <= room && room <= chosen.most_room;
      if (fits && before == addresses) return found->second;
      if (fits && !chosen.pinned) {
        for (Command& each : chosen.schedule.commands) std::visit(Relocation{before, addresses}, each);
        before = addresses;
        job = nullptr;
        return found->second;
      }
    }
    Prepared fresh{selector_.select(call_of(problem), addresses.back(), room), addresses, {}};
    if (problem.prepared.size() >= most_alignments) problem.prepared.clear();
    return problem.prepared[key] = std::move(fresh);
  }

  // A thread's problems may outlive their dispatcher, and another may get its address.
  static std::string next_serial() {
    static std::atomic<std::uint64_t> count{0};
    return ' ' + std::to_string(++count);
  }

  Selector<Platform> selector_;
  const Signature& signature_ = selector_.signature;
  const std::string serial_ = next_serial();
};

}  // namespace tilesmith::runtime
