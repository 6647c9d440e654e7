// The formulas that single operations of a graph have been lowered to. Stored kernels hold these
// forms, so they stay here even if the planner comes to write others.
#pragma once

#include "ir/formula.hpp"

#include <spardial/detail/graph.hpp>

#include <optional>

namespace spardial::detail {

/// The tensor x, if the formula is norm(x) without scaling. Otherwise null.
const Formula* operand_of_norm(const Formula& value);

/// The product y * beta, if the formula is that product but 0 wherever beta is. Otherwise null.
const Formula* product_that_drops_nans(const Formula& value);

struct KeptTriangle {
  Operation operation = Operation::upper_triangle;
  /// The loops of the rows and of the columns.
  Loops axes;
  /// The load of the first diagonal's number.
  Formula diagonal;
};

/// The triangle that the condition of a filter keeps, if it keeps one.
std::optional<KeptTriangle> as_triangle(const Formula& condition);

} // namespace spardial::detail
