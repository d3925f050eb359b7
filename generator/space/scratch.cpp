#include "generator/space/scratch.hpp"

#include "runtime/plan.hpp"

namespace tilesmith {

Node scratch_span(const std::vector<Node>& sizes) {
  if (sizes.empty()) return literal(Integer{0});
  Node end = sizes[0];
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    // An empty buffer takes no padding.
    const Node unit =
        operation(Op::choose, {sizes[i], literal(runtime::scratch_alignment), literal(Integer{1})});
    const Node start = operation(Op::multiply, {operation(Op::ceil_div, {end, unit}), unit});
    end = operation(Op::add, {start, sizes[i]});
  }
  return end;
}

}  // namespace tilesmith
