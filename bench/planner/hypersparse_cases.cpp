// Sparse vectors, and tensors whose extents are 10^9 whatever their entries. The peer is plain
// loops over ordered maps.
#include "planner/growth_cases.hpp"
#include "support/random.hpp"

#include <spardial/spardial.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <random>
#include <stdexcept>

namespace bench {
namespace {

namespace sd = spardial;

constexpr int hypersparse_extent = 1'000'000'000;

using Position = std::array<int, 2>;
using Sums = std::map<Position, double>;

// 10 n entries among n coordinates, which are spread over the extent. x has them all.
struct Hypersparse {
  explicit Hypersparse(int n) : values(std::size_t{entries_per_row} * n) {
    std::mt19937 random(n);
    const int step = hypersparse_extent / n;
    for (std::vector<int>& list : coordinates) {
      list.resize(values.size());
      std::ranges::generate(list, [&] { return static_cast<int>(random() % n) * step; });
    }
    fill_random(std::span(values), random());
    std::vector<int> places(n);
    std::ranges::generate(places, [&, next = 0]() mutable { return step * next++; });
    x = sd::SparseVector<double>::from_coo(hypersparse_extent, places, std::span(values).first(n));
    A = sd::DcsrMatrix<double>::from_coo(hypersparse_extent, hypersparse_extent, coordinates[0],
                                         coordinates[2], values);
    T = sd::CsfTensor<double, 3>::from_coo(
        {hypersparse_extent, hypersparse_extent, hypersparse_extent}, coordinates, values);
  }

  // Over the first `kept` coordinates, with or without the factor of x at the last.
  [[nodiscard]] Sums sums(int kept, bool times_x) const {
    Sums result;
    for (std::size_t entry = 0; entry < values.size(); ++entry) {
      result[{coordinates[0][entry], kept > 1 ? coordinates[1][entry] : 0}] +=
          values[entry] * (times_x ? x.at(coordinates[2][entry]) : 1);
    }
    return result;
  }

  std::array<std::vector<int>, 3> coordinates;
  std::vector<double> values;
  sd::SparseVector<double> x;
  sd::DcsrMatrix<double> A;
  sd::CsfTensor<double, 3> T;
};

template <class Result> void compare_with_sums(const Result& ours, const Sums& theirs) {
  const auto agrees = [&](const auto& entry) {
    const auto& [at, sum] = entry;
    if constexpr (std::is_same_v<Result, double>) {
      return std::abs(ours - sum) < 1e-12;
    } else if constexpr (Result::rank == 1) {
      return ours.nnz() == std::ssize(theirs) && std::abs(ours.at(at[0]) - sum) < 1e-12;
    } else {
      return ours.nnz() == std::ssize(theirs) && std::abs(ours.at(at[0], at[1]) - sum) < 1e-12;
    }
  };
  if (theirs.empty() || !std::ranges::all_of(theirs, agrees)) {
    throw std::runtime_error("the result differs from the peer's");
  }
}

template <class Ours, class Theirs>
GrowthProblem hypersparse_problem(int n, Ours ours, Theirs theirs) {
  const auto shared = std::make_shared<const Hypersparse>(n);
  return {[=] { ours(*shared); }, [=] { theirs(*shared); },
          [=] { compare_with_sums(ours(*shared), theirs(*shared)); }};
}

GrowthProblem times_sparse_vector(int n) {
  return hypersparse_problem(
      n, [](const Hypersparse& o) { return sd::SparseVector<double>(o.A * o.x); },
      [](const Hypersparse& o) { return o.sums(1, true); });
}

GrowthProblem tensor_times_sparse_vector(int n) {
  return hypersparse_problem(
      n,
      [](const Hypersparse& o) {
        return sd::DcsrMatrix<double>(sd::einsum("ijk,k->ij", o.T, o.x));
      },
      [](const Hypersparse& o) { return o.sums(2, true); });
}

GrowthProblem greatest_row_sum(int n) {
  return hypersparse_problem(
      n, [](const Hypersparse& o) { return sd::max(sd::row_sum(o.A)); },
      [](const Hypersparse& o) {
        const Sums rows = o.sums(1, false);
        return Sums{*std::ranges::max_element(rows, {}, &Sums::value_type::second)};
      });
}

GrowthProblem optimized_times_sparse_vector(int n) {
  return hypersparse_problem(
      n, [](const Hypersparse& o) { return sd::SparseVector<double>(sd::optimize(o.A) * o.x); },
      [](const Hypersparse& o) { return o.sums(1, true); });
}

} // namespace

std::vector<GrowthCase> hypersparse_cases() {
  return {{"dcsr_vector", "DCSR * SparseVector, of extent 10^9", "loop", times_sparse_vector},
          {"csf_vector", "\"ijk,k->ij\" with a SparseVector", "loop", tensor_times_sparse_vector},
          {"row_sums", "max(row_sum(DCSR))", "loop", greatest_row_sum},
          {"optimize", "optimize(DCSR) * SparseVector", "loop", optimized_times_sparse_vector}};
}

} // namespace bench
