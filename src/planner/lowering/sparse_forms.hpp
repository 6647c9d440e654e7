// The two forms in which structural kernels take sparse tensors: by rows, or as a list where no
// dimension can have offsets.
#pragma once

#include "planner/lowering/lowerer.hpp"

namespace spardial::detail {

/// The dimension along which a matrix should be built, so that the fewest of its operands and its
/// destination are converted. It is -1 for a vector, or if both are hypersparse.
int choose_rows(Lowerer& lowerer, Value value, const Loops& axes, Use use);

/// A load of a value with sorted, unique indices: by rows along the loop `rows`, or with -1 a list.
Formula sorted_in_format(Lowerer& lowerer, Term value, int rows);

/// The destination, if a kernel by rows can write it, or else a temporary.
Formula target_by_rows(Lowerer& lowerer, ElementType element, const Loops& axes, int rows, Use use);

/// Runs an operation that writes rows along the loop `rows`, and returns the load of its result.
Formula run_by_rows(Lowerer& lowerer, Formula operation, const Loops& axes, int rows, Use use);

/// A coordinate of a result: the sum of a factor times each coordinate of an entry, and a term.
using LinearForm = std::vector<Extent>;

/// A sparse value's entries at other coordinates, as a list over `axes`. Those that fall outside
/// are dropped. With `reorders`, they need sorting.
Formula reindexed(Lowerer& lowerer, Term value, const Loops& axes,
                  const std::vector<LinearForm>& coordinates, bool reorders = false);

/// As reindexed(), with a number added to each coordinate.
Formula shifted(Lowerer& lowerer, Term value, const Loops& axes, const std::vector<Extent>& shifts);

} // namespace spardial::detail
