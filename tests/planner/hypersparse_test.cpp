#include "support/allocations.hpp"
#include "support/catch.hpp"

#include <spardial/spardial.hpp>

#include <cmath>
#include <cstdint>
#include <vector>

namespace {

// An array of so many doubles is more than any machine has.
constexpr std::int64_t hypersparse = 1'000'000'000'000;
constexpr std::int64_t far = hypersparse - 3;

using Listed = sd::DcsrMatrix<double, std::int64_t>;
using ListedVector = sd::SparseVector<double, std::int64_t>;

// The rows sum to 3, -4 and 12, and the columns to 13, 2 and -4.
template <class Sparse> Sparse four_entries() {
  return Sparse::from_coo(hypersparse, hypersparse, {7, 7, far - 1, far}, {7, 9, far, 7},
                          {1, 2, -4, 12});
}

} // namespace

TEMPLATE_TEST_CASE("Reductions of a hypersparse matrix's lines need no array of them",
                   "[hypersparse]", Listed, (sd::CooMatrix<double, std::int64_t>)) {
  const auto A = four_entries<TestType>();

  CHECK(sd::max(sd::row_sum(A)) == 12);
  CHECK(sd::min(sd::col_sum(A)) == -4);
  CHECK(sd::norm(sd::row_sum(A)) == 13);
  CHECK(sd::sum(sd::row_max(A)) == 10);
  CHECK(sd::max(sd::diagonal(A)) == 1);
  CHECK(sd::sum(sd::relu(sd::row_sum(A))) == 15);
  CHECK(sd::dot(sd::row_sum(A), sd::col_sum(A)) == (3 * 13) + (12 * -4));
  CHECK(sd::max(sd::abs(sd::row_sum(A) - sd::col_sum(A))) == 16);
  CHECK(sd::min(sd::row_sum(sd::triu(A, 2))) == 0);
  CHECK(sd::max(sd::row_sum(sd::triu(A, 2))) == 2);
  CHECK(sd::min(sd::row_sum(sd::triu(A, 1))) == -4);
  CHECK(sd::sum(sd::map([](auto sum) { return sum != 0; }, sd::row_sum(A))) == 3);
  // The empty rows count.
  CHECK(sd::min(sd::row_sum(sd::abs(A))) == 0);
  CHECK(sd::min(sd::exp(sd::row_sum(sd::abs(A)))) == 1);
}

TEST_CASE("A sparse result of a hypersparse matrix's lines keeps its coordinates",
          "[hypersparse]") {
  auto A = four_entries<Listed>();

  const ListedVector doubled = 2 * sd::row_sum(A);
  const ListedVector diagonal = sd::diagonal(A);
  A = sd::scale_rows(A, sd::map([](auto sum) { return 12 / sum; }, sd::row_sum(A)));

  CHECK(doubled.size() == hypersparse);
  CHECK(doubled.nnz() == 3);
  CHECK(doubled.at(far - 1) == -8);
  CHECK(diagonal.nnz() == 1);
  CHECK(diagonal.at(7) == 1);
  CHECK(A.rows() == hypersparse);
  CHECK(A.at(7, 9) == 8);
  CHECK(A.at(far - 1, far) == 12);
}

TEST_CASE("A tall hypersparse matrix's normal product needs no tall vector", "[hypersparse]") {
  const auto A = Listed::from_coo(hypersparse, 2, {1, far, far}, {1, 0, 1}, {2, 3, 4});
  const sd::Vector<double> x{1, 1};

  const sd::Vector<double> y = sd::transpose(A) * (A * x);

  CHECK(std::vector(y.begin(), y.end()) == std::vector<double>{21, 32});
  CHECK(sd::max(A * x) == 7);
  CHECK(sd::max(sd::diagonal(A)) == 2);
}

TEST_CASE("Terms in the gaps between a hypersparse matrix's entries all count", "[hypersparse]") {
  constexpr std::int64_t extent = 5'000'000;
  const auto A = Listed::from_coo(extent, extent, {3}, {4}, {2});

  CHECK(sd::sum(sd::row_sum(A) + 1) == extent + 2);
  CHECK(sd::norm(sd::row_sum(A) - 1) == std::sqrt(extent));
  CHECK(ListedVector(sd::row_sum(A) + 1).nnz() == extent);
  const auto shares = sd::map([](auto sum) { return sum / (2 * sum); }, sd::row_sum(A));
  CHECK(sd::sum(sd::map([](auto share) { return share != 0; }, shares)) == extent);
}

TEST_CASE("A hub does not make a hypersparse masked product quadratic", "[hypersparse]") {
  constexpr std::int64_t links = 20'000;
  constexpr std::int64_t hub = hypersparse / 2;
  std::vector<std::int64_t> from{hub + 1000};
  std::vector<std::int64_t> to{1000};
  for (std::int64_t k = 1; k <= links; ++k) {
    from.insert(from.end(), {hub + (1000 * k), hub});
    to.insert(to.end(), {hub, 1000 * k});
  }
  const auto L =
      Listed::from_coo(hypersparse, hypersparse, from, to, std::vector(from.size(), 1.0));
  test::take_peak_bytes();
  const std::int64_t before = test::live_bytes();

  CHECK(sd::sum(sd::mask(L, L * L)) == 1);
  CHECK(test::take_peak_bytes() - before < 2000 * links);
}

TEST_CASE("A hypersparse matrix is optimized within the size of its entries", "[hypersparse]") {
  const auto A = four_entries<Listed>();
  const auto x = ListedVector::from_coo(hypersparse, {7, far}, {10, 100});

  auto F = sd::optimize(A);

  CHECK(F.bytes() < 1000);
  CHECK(ListedVector(F * x).at(far - 1) == -400);
  CHECK(sd::max(sd::row_sum(F)) == 12);
  F.set_values(2 * A);
  CHECK(sd::sum(F) == 22);
  CHECK(F.at(far, 7) == 24);
  CHECK(sd::optimize(sd::transpose(A), {.dense_width = 8}).nnz() == 4);
  test::check_throws<sd::StructureError>([&] { F.set_values(sd::transpose(A)); }, {"pattern"});
}

// Searching the vector again for each row or fibre would take an hour.
TEST_CASE("A sparse vector meets a hypersparse tensor once", "[hypersparse]") {
  constexpr std::int64_t count = 1'000'000;
  const std::int64_t step = GENERATE(1, 1000);
  std::vector<std::int64_t> at(count);
  for (std::int64_t k = 0; k < count; ++k) {
    at[k] = k * step;
  }
  const std::vector<double> twos(count, 2);
  const std::int64_t n = count * step;
  const auto A = Listed::from_coo(n, n, at, at, twos);
  const auto T = sd::CsfTensor<double, 3, std::int64_t>::from_coo({n, n, n}, {at, at, at}, twos);
  const auto x = ListedVector::from_coo(n, at, twos);
  test::take_peak_bytes();

  const ListedVector y = A * x;
  const Listed M = sd::einsum("ijk,k->ij", T, x);

  CHECK(y.nnz() == count);
  CHECK(y.at(at.back()) == 4);
  CHECK(M.nnz() == count);
  CHECK(M.at(at.back(), at.back()) == 4);
  CHECK(test::take_peak_bytes() < 1000 * count);
}
