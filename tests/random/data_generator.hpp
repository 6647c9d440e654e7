// Random contents and placements for one tensor.
#pragma once

#include "case.hpp"
#include "random.hpp"

namespace random_test {

enum class Data : std::uint8_t {
  small_integers,
  special, ///< Also NaNs, infinities, and integers near their limits.
  huge,    ///< The squares of floating-point values overflow.
  tiny,    ///< They vanish.
  tenths,  ///< Positive and inexact, so that the error of a running sum builds up.
};

/// One that is `writable` is fit to be a destination.
Placement draw_placement(Random& random, const TensorType& type, bool writable);

/// For a CSR operand.
Placement draw_optimized_placement(Random& random);

/// Small whole numbers, and NaN and infinities if `special`, as the format and placement store
/// them.
Values draw_values(Random& random, const TensorType& type, const Point& extents,
                   const Placement& placement, Data data);

/// What shows if it is read or left: NaN, where the type has it.
Complex poison_for(ElementType type);

/// A tensor full of poison. A sparse one stores the pattern of `required`, if it can, and more.
Values draw_old_contents(Random& random, const TensorType& type, const Values& required);

} // namespace random_test
