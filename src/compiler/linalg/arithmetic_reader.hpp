// Reads one operation of arith, math or complex as a node of a formula.
#pragma once

#include "ir/formula.hpp"

#include <mlir/IR/Operation.h>

#include <optional>

namespace spardial::compiler {

/// `in` are the formulas of its operands, none of which may be absent for any reason but that the
/// result then is. Throws Unsupported for an operation that no formula has.
detail::Formula read_arithmetic(mlir::Operation* op, std::vector<detail::Formula> in);

/// The function of an operation that is a function's plain form.
std::optional<detail::Function> function_of(mlir::Operation* op);

/// Whether an operation takes its integers as unsigned.
bool is_unsigned_operation(mlir::Operation* op);

/// Throws Unsupported for a constant that no formula can hold exactly.
detail::Formula read_constant(mlir::Attribute value, mlir::Type type, mlir::Location place);

/// Throws Unsupported for a type that no tensor can hold.
detail::ElementType read_element_type(mlir::Type type, mlir::Location place);

/// The value with the width of `type`. An integer of that width keeps its sign, which IR does not
/// say.
detail::Formula with_width_of(detail::Formula value, detail::ElementType type);

} // namespace spardial::compiler
