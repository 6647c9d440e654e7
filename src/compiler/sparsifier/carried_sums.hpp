// Loops for a reduction of dense buffers, which the sparsifier leaves alone. MLIR's own loops keep
// the sum in memory, where the pass that compensates long sums cannot see it.
#pragma once

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace spardial::compiler {

/// Replaces an operation on buffers by loops that carry its reduction, if that is innermost.
void carry_sums(mlir::linalg::LinalgOp op);

} // namespace spardial::compiler
