#include "runtime/planning.hpp"

#include <fmt/format.h>

namespace spardial::detail {

bool needs_new_values(const Assignment& assignment, const Syntax& expression,
                      const Descriptor& destination) {
  const TensorType& type = assignment.types[0];
  const Point extents = extents_of(type, destination);
  if (!std::ranges::equal(expression.shape, first_of(extents, type.rank))) {
    if (!assignment.owns_destination) {
      throw ShapeError(fmt::format(
          "assignment: the result has shape {}, but the view has {}, and a view cannot be resized",
          describe_extents(expression.shape), describe_extents(first_of(extents, type.rank))));
    }
    return !type.is_sparse();
  }
  if (!type.is_sparse() && destination.layout.has_repeats) {
    throw StructureError(fmt::format(
        "assignment: with strides of {}, elements of the destination share their memory",
        type.rank == 1
            ? "0"
            : fmt::format("{} and {}", destination.axis(0).stride, destination.axis(1).stride)));
  }
  return false;
}

} // namespace spardial::detail
