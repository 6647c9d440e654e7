// Statistics of a matrix, computed from its list of entries in no more memory than the list takes.
#pragma once

#include "any_tensor.hpp"
#include "terminal/report.hpp"

namespace spardial::cli {

/// Reports the shortest, mean and longest row, the deviation, and the number of empty rows.
void report_rows(const AnyTensor& list, Report& report);

/// Reports the count of diagonal entries, and the lower and upper bandwidths.
void report_band(const AnyTensor& list, Report& report);

/// Reports the exact symmetry of the values, and whether the pattern is symmetric.
void report_symmetry(const AnyTensor& list, Report& report);

} // namespace spardial::cli
