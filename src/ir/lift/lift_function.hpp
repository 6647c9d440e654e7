// A function of Linalg from another tool as one graph.
#pragma once

#include "ir/imported_function.hpp"
#include "ir/lift/bound_graph.hpp"

#include <functional>

namespace spardial::detail {

/// Runs an action. An error of the library keeps its type, and gains "`label`:`line`: " in front.
void at_line(std::string_view label, int line, const std::function<void()>& action);

/// The graph that computes the function of these operands into an owning `result`, which is null
/// for a new tensor. A tensor that is marked as the result is read from there. Integers wrap, as in
/// Linalg. Throws ShapeError, StructureError or LimitError, which starts with `label` and the line.
BoundGraph lift_function(const ImportedFunction& function, std::string_view label,
                         const Descriptor* result, Arguments operands);

/// Operands without data that agree with the function's static extents and with each other. Where
/// that leaves a choice, an index of a sparse tensor is long, and any other has the extent `width`.
std::vector<const Descriptor*> example_operands(const ImportedFunction& function,
                                                std::int64_t width, ArgumentStore& store);

} // namespace spardial::detail
