// What can be said of a matrix from its list of entries, in no more memory than the list takes.
#pragma once

#include "any_tensor.hpp"
#include "terminal/report.hpp"

namespace spardial::cli {

/// The shortest, mean and longest row, the deviation, and the number of empty ones.
void report_rows(const AnyTensor& list, Report& report);

/// The entries on the diagonal, and how far the others lie from it.
void report_band(const AnyTensor& list, Report& report);

/// Of the values, exactly, and of the pattern.
void report_symmetry(const AnyTensor& list, Report& report);

} // namespace spardial::cli
