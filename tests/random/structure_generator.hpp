// Random slices, stacks, Kronecker products, diagonals and statistics.
#pragma once

#include "drawer.hpp"
#include "values.hpp"

namespace random_test {

Expression draw_structure(Drawer& drawer, const Request& request);

/// A column that joins every column of a matrix of the request's shape.
Expression draw_column(Drawer& drawer, const Request& request);

/// A selector from a dimension. The one that it leaves is appended to `part`.
Expression draw_selector(Drawer& drawer, std::size_t whole, Shape& part);

bool is_structure(Operation operation);

/// The type that the headers give such an operation of its children.
ElementType structure_element(const Expression& node);

/// The extent of a dimension that has a share of an earlier one, or -1 if it can have none.
std::int64_t draw_share(Random& random, const std::vector<Dimension>& dimensions,
                        const Point& earlier);

/// Gives the ranges and lists their indices. Throws Undecided if an empty dimension has to give
/// one.
void draw_indices(Random& random, Expression& expression, const Point& dimensions);

} // namespace random_test
