// Decides how a statement that was read from Linalg runs as one kernel.
#pragma once

#include "compiler/linalg/reader.hpp"

namespace spardial::compiler {

/// Orders the loops as the sparse operands are stored, and fills in the rest of the statement.
/// Throws Unsupported if it needs a temporary or a conversion, which only the planner can add.
void put_in_kernel_form(LinalgStatement& read);

} // namespace spardial::compiler
