// Whether two tensors are equal.
#pragma once

#include <spardial/functions.hpp>
#include <spardial/reductions.hpp>

namespace spardial {

/// Whether the shapes are equal, and all elements, whatever the formats. An absent entry equals a
/// stored 0, and a NaN equals nothing.
template <Operand L, Operand R> [[nodiscard]] bool operator==(const L& left, const R& right) {
  if constexpr (detail::is_expression<L>) {
    return eval(left) == right;
  } else if constexpr (detail::is_expression<R>) {
    return left == eval(right);
  } else if constexpr (L::rank != R::rank) {
    static_assert(L::rank == R::rank, "spardial: == compares two tensors of one rank");
    return false;
  } else {
    for (int dimension = 0; dimension < L::rank; ++dimension) {
      if (left.extent(dimension) != right.extent(dimension)) {
        return false;
      }
    }
    if (sum(map([](auto a, auto b) { return a != b; }, left, right)) > 0) {
      return false;
    }
    if constexpr (L::is_sparse || R::is_sparse) {
      // They agree where both store an entry. Neither may have other values but 0.
      const auto is_set = [](auto value) { return value != 0; };
      const auto shared = sum(map([](auto a, auto /*b*/) { return a != 0; }, left, right));
      return sum(map(is_set, left)) == shared && sum(map(is_set, right)) == shared;
    }
    return true;
  }
}

} // namespace spardial
