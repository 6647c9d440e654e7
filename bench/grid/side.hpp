// What the grid asks of each library.
#pragma once

#include "grid/digest.hpp"
#include "grid/problem.hpp"

#include <cstdint>
#include <memory>

namespace bench::grid {

enum class Operation : std::uint8_t {
  spmv,
  spmv_transposed,
  spmm,
  spmm_colmajor,
  dense_times,
  dense_times_colmajor,
  spgemm,
  scale,
  scale_rows,
  scale_cols,
  sqrt,
  exp,
  prune,
  cast,
  add,
  add_transpose,
  hadamard,
  mask,
  tril,
  row_sum,
  col_sum,
  sum,
  row_max,
  diagonal,
  to_csr,
  to_csc,
  to_coo,
  to_bsr,
  to_dcsr,
  // Each statement below is timed in one format only.
  from_coo,
  normal_product,
  tril_spmv,
  jacobi_step,
  sum_on_one_pattern,
  sum_on_two_patterns,
  new_values,
  new_values_wide,
  frontier_step,
};

/// Whether an operation makes sense for elements of type T. The others are never instantiated.
template <class T> constexpr bool applies(Operation operation) {
  using enum Operation;
  switch (operation) {
  case sqrt:
  case exp:
    return !std::is_integral_v<T>;
  case row_max:
    return !is_complex<T> && !std::is_same_v<T, bool>;
  case spmm:
  case spmm_colmajor:
  case dense_times:
  case dense_times_colmajor:
  case scale:
  case scale_rows:
  case scale_cols:
  case prune:
    return !std::is_same_v<T, bool>;
  default:
    return true;
  }
}

/// One library's operands for a problem, and its destinations, which are kept between calls.
/// A switch over the operations compiles several times as fast as a closure for each.
class Side {
public:
  Side() = default;
  Side(const Side&) = delete;
  Side& operator=(const Side&) = delete;
  virtual ~Side() = default;

  /// Computes the operation once. A digest, if there is one, is given the result.
  virtual void run(Operation operation, Digest* digest) = 0;
};

using MakeSide = std::unique_ptr<Side> (*)(const Problem& problem);

template <class Derived> std::unique_ptr<Side> make_side(const Problem& problem) {
  return std::make_unique<Derived>(problem);
}

} // namespace bench::grid
