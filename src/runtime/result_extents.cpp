#include "runtime/result_extents.hpp"

#include "runtime/compiled_plan.hpp"

#include <vector>

namespace spardial::detail {

std::optional<Point> known_result_extents(const CallSite& site, Arguments arguments) {
  const TensorType& type = site.graph.types[0];
  if (type.is_sparse() || site.graph.nodes.back().destination != Destination::owner) {
    return std::nullopt;
  }
  // Guards that hold imply that the shapes agree, so they are tried on a result without values.
  RankedDescriptor<max_rank> outline{};
  std::vector<const Descriptor*> redirected(arguments, arguments + site.graph.types.size());
  redirected[0] = &outline.head;
  for (const CompiledPlan* known = site.plans.load(std::memory_order_acquire); known != nullptr;
       known = known->next.load(std::memory_order_acquire)) {
    const Guards& guards = known->plan.guards;
    const Point extents = extents_of(known->plan, 0, arguments);
    bool differs = false;
    for (int dimension = 0; dimension < type.rank; ++dimension) {
      outline.axes[dimension].extent = extents[dimension];
      differs |= extents[dimension] != arguments[0]->axis(dimension).extent;
    }
    outline.head.layout = guards.destination;
    if (differs && guards.hold(redirected.data())) {
      return extents;
    }
  }
  return std::nullopt;
}

std::int64_t result_extent(const Graph& graph, Arguments arguments, int dimension) {
  const TypedGraph typed(graph, arguments);
  const Shape& shape = typed.stored_value().shape();
  return dimension < std::ssize(shape) ? shape.at(dimension) : 1;
}

} // namespace spardial::detail
