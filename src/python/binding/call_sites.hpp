// The call sites of assignments that are spelt out at run time.
#pragma once

#include <spardial/detail/graph.hpp>

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace spardial::python {

/// The names of an operation and a function, with the arity and the input of detail::Node.
using NamedNode = std::tuple<std::string, int, std::string, int>;

detail::Function function_named(std::string_view name);

/// The one site of an assignment, which lives as long as the process. Call it with the GIL held.
/// `texts` are those of its einsums: each has its own site, and so its own widths.
detail::CallSite& call_site(const std::vector<NamedNode>& nodes,
                            std::vector<detail::TensorType> types, bool owns_destination,
                            std::string_view texts);

} // namespace spardial::python
