// Sums whose error does not grow with their length. A running float sum stops growing at 2^24 times
// its terms, and is a percent off long before.
#pragma once

#include "compiler/emit/emitter.hpp"
#include "ir/signature.hpp"

namespace mlir {
class Operation;
} // namespace mlir

namespace spardial::compiler {

/// Cuts each long loop that carries floating-point sums into blocks, and adds the blocks' sums with
/// Kahan's compensation. The blocks depend only on the loop's bounds. Short loops stay as they are.
void compensate_long_sums(Emitter& e, mlir::Operation* function, detail::SumBlocks blocks);

detail::SumBlocks sum_blocks_for(const detail::Statement& statement);

/// Marks a condition so that what it guards does not take the usual path's registers.
Val rarely(Val condition);

/// Whether a reduction's terms are products of tensors, or squares.
bool sums_products(const detail::Formula& reduction);

/// Adds a block's sum to a total. What rounding takes from the total goes into `lost`.
void add_compensated(Val& total, Val& lost, Val part);

/// Makes a single-precision sum in double precision. This is for sums that
/// are kept in memory, where no loop carries them.
detail::Statement with_wide_sums(detail::Statement statement);

/// Whether the sparsifier's loops carry the statement's reduction from its first term to its last.
bool sparsifier_carries_sums(const detail::Statement& statement);

} // namespace spardial::compiler
