// What the first call of an assignment decides in the same way for a CPU and for a device.
#pragma once

#include "cache/plugin.hpp"
#include "planner/plan.hpp"
#include "storage/levels.hpp"

#include <spardial/error.hpp>

#include <algorithm>
#include <exception>

namespace spardial::detail {

/// Whether a dense destination that owns its values has another shape than the expression. Throws
/// if the destination cannot take the result.
bool needs_new_values(const Assignment& assignment, const Syntax& expression,
                      const Descriptor& destination);

inline Point as_point(const Shape& shape) {
  Point extents{};
  std::ranges::copy(shape, extents.begin());
  return extents;
}

/// A program that walks through many widths gets one kernel for the rest, not a kernel for each.
class SpecialisedWidths {
public:
  void note(const Plan& plan) {
    const std::int64_t width = plan.specialised_width;
    if (width != dynamic_extent && std::ranges::find(widths_, width) == widths_.end()) {
      widths_.push_back(width);
    }
  }

  [[nodiscard]] bool have_room() const { return widths_.size() < 8; }

private:
  std::vector<std::int64_t> widths_;
};

/// Compiles a plan. Where there is no compiler, any plan will do that a bundle may hold: with or
/// without kernels for a width, which depends on the calls before, and of any release. The error is
/// that of the first choice.
template <class Compile> auto with_fallbacks(PlanOptions options, const Compile& compile) {
  std::exception_ptr first_error;
  for (const Release release : {Release::current, Release::v0_3, Release::v0_2}) {
    options.release = release;
    for (int turn = 0; turn < 2; ++turn, options.specialises_widths = !options.specialises_widths) {
      try {
        return compile(options);
      } catch (const NoCompiler&) {
        first_error = first_error ? first_error : std::current_exception();
      }
    }
  }
  std::rethrow_exception(first_error);
}

} // namespace spardial::detail
