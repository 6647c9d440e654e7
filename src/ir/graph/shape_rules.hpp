// The rules that put an operation in index notation. Each throws ShapeError, with the operation's
// title and the shapes, where the inputs do not agree.
#pragma once

#include "ir/graph/operations.hpp"

namespace spardial::detail::shape_rules {

/// The result has no dimensions, whatever the inputs have.
Subscripts to_number(const Application& node);

/// The result has the shape of the first input. The others are numbers.
Subscripts like_first(const Application& node);

/// The first input is a matrix, and the result has its shape.
Subscripts like_matrix(const Application& node);

/// The result has the one shape of all inputs but a formula. A column may join every column.
Subscripts alike(const Application& node);

/// Two inputs have one shape, or one is a vector that joins each row of the other.
Subscripts joining_rows(const Application& node);

Subscripts store(const Application& node);
Subscripts materialize(const Application& node);
Subscripts view(const Application& node);
Subscripts product(const Application& node);
Subscripts transpose(const Application& node);
Subscripts scale_rows(const Application& node);
Subscripts scale_cols(const Application& node);
Subscripts sddmm(const Application& node);
Subscripts einsum(const Application& node);
Subscripts reduce_rows(const Application& node);
Subscripts reduce_cols(const Application& node);
Subscripts dot(const Application& node);
Subscripts diagonal(const Application& node);
Subscripts fold(const Application& node);
Subscripts substitution(const Application& node);

// What the rules share.

/// The indices of a tensor, which end alike at every rank.
std::string indices(Value value);

/// A shape for a message.
std::string describe(Value value);

void require_matrix(const Application& node, Value value);

/// Throws StructureError unless the first input is dense.
void require_dense(const Application& node);

/// Says that the first input and `right` break a rule.
[[noreturn]] void refuse_pair(const Application& node, Value right, std::string_view rule);

/// Throws LimitError, which advises to assign a part of the expression first.
void check_limit(const char* what, std::size_t count, std::size_t limit);

} // namespace spardial::detail::shape_rules
