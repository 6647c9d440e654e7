// Linalg adds a product to its output. Doing that in place gives the kernel of `y += A * x`, which
// is also the form that cuSPARSE takes.
#pragma once

#include "ir/imported_function.hpp"

#include <optional>

namespace spardial::detail {

/// Finds the dense argument that the function's last reduction is added to, as it is or scaled by
/// a factor whose 0 drops NaNs. Marks that use of it as the result, which must then start as a copy
/// of the argument, and returns the argument's number.
std::optional<int> accumulate_in_place(ImportedFunction& function);

} // namespace spardial::detail
