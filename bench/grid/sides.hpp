// The sides that exist. They are spread over several files, which compile in parallel.
#pragma once

#include "grid/side.hpp"

namespace bench::grid {

/// SparDial on a column of the grid.
extern const MakeSide own_csr, own_csc, own_coo, own_bsr, own_dcsr, own_optimized, own_unsorted;
extern const MakeSide own_f32, own_c128, own_i32, own_bool, own_wide_indices;

/// Eigen on a column of the grid.
extern const MakeSide eigen_csr, eigen_csc, eigen_wide_indices;
extern const MakeSide eigen_f32, eigen_c128, eigen_i32, eigen_bool;

/// As eigen_csr, but conversions start from a list of triplets.
extern const MakeSide eigen_coo;

/// The statements that are timed in one format, and their peers.
extern const MakeSide own_statements, eigen_statements;
extern const MakeSide own_assembly, eigen_assembly;
extern const MakeSide own_updates, own_rebuilds;
extern const MakeSide plain_frontier;

/// Eigen would otherwise share its products with CSR among all of OpenMP's threads.
void keep_eigen_on_one_thread();

} // namespace bench::grid
