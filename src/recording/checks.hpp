// What the planner takes for granted of a front end, and must check of a file. Each function throws
// ParseError.
#pragma once

#include "ir/statement.hpp"
#include "recording/recorded_graph.hpp"

#include <spardial/detail/graph_builder.hpp>

namespace spardial::detail {

/// Checks the numbers of a graph's nodes, inputs, arguments and placeholders. Returns its count of
/// results.
int check_structure(const Graph& graph);

/// Checks the types, layouts, overlaps and sizes of a graph with this many results.
void check_arguments(const RecordedGraph& graph, int result_count);

/// Checks what depends on the types of values, but is no rule of the table of operations.
void check_values(const TypedGraph& graph);

/// Checks a stored kernel's types, and the numbers of its tensors, loops and operands.
void check_statement(const Statement& statement);

} // namespace spardial::detail
