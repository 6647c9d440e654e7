// Transposing the operand of a copy by its descriptor alone.
#pragma once

#include "planner/plan/plan.hpp"

#include <algorithm>

namespace spardial::detail {

/// A step's operand with its dimensions in the order of the step's result. No array changes.
struct Reoriented {
  TensorType type;
  RankedDescriptor<max_rank> tensor;

  Reoriented(const Step& step, const TensorType& stored, const Descriptor& source)
      : type(stored), tensor{source, {}} {
    std::copy_n(&source.axis(0), type.level_count, tensor.axes.begin());
    for (int dimension = 0; dimension < type.rank; ++dimension) {
      const int original = step.source_dimensions[dimension];
      tensor.axes[dimension].extent = source.axis(original).extent;
      for (int level = 0; level < type.level_count; ++level) {
        if (stored.level(level).dimension == original) {
          type.levels[level].dimension = dimension;
        }
      }
    }
  }
};

} // namespace spardial::detail
