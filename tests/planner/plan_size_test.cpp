// Expressions whose plain plan would need an array of n x n, or of an extent near 2^40. They end at
// all only if the planner avoids that.
#include "support/catch.hpp"
#include "support/plan.hpp"
#include "support/reference.hpp"

#include <spardial/spardial.hpp>

#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace {

using Csr = sd::CsrMatrix<double>;

constexpr std::int64_t n = 300'000;

std::vector<std::int64_t> every_index() {
  std::vector<std::int64_t> indices(n);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

Csr diagonal_of(double value) {
  return Csr::from_coo(n, n, every_index(), every_index(), std::vector(n, value));
}

/// Ones in the whole of row 0.
Csr hub() { return Csr::from_coo(n, n, std::vector<int>(n), every_index(), std::vector(n, 1.0)); }

} // namespace

TEST_CASE("A mask reaches the dense products inside sums and functions", "[plans]") {
  const Csr A = diagonal_of(10);
  const sd::Matrix<double> U(n, 2, 1.0);
  const sd::Matrix<double> V(n, 2, 3.0);
  const sd::Vector<double> x(n, 5.0);
  const auto low_rank = U * sd::transpose(V);

  CHECK(sd::sum(sd::mask(A, A - low_rank)) == 4.0 * n);
  CHECK(sd::sum(sd::mask(A, sd::relu(sd::transpose(low_rank) + V * sd::transpose(U)))) == 12.0 * n);
  CHECK(sd::sum(sd::mask(A, A + x)) == 15.0 * n);
  CHECK(sd::dot(A, low_rank - A) == -40.0 * n);
  CHECK(sd::sum(sd::diagonal(low_rank)) == 6.0 * n);
}

TEST_CASE("A full row does not make the diagonal of a product quadratic", "[plans]") {
  const Csr H = hub();

  CHECK(sd::sum(sd::diagonal(sd::transpose(H) * H)) == n);
}

TEST_CASE("A full row does not make a masked product quadratic", "[plans]") {
  if (!test::has_schedules()) {
    test::skip("without schedules the rows are merged, which is quadratic here");
    return;
  }
  const Csr H = hub();
  const Csr D = diagonal_of(2);

  REQUIRE(sd::explain(sd::mask(H, H * D)).find("schedule: masked_product") != std::string::npos);
  CHECK(sd::sum(sd::mask(H, H * D)) == 2.0 * n);
  CHECK(sd::sum(sd::hadamard(D, sd::transpose(H) * H)) == 2.0 * n);
  const sd::CooMatrix<double> listed = sd::mask(sd::CooMatrix<double>(H), H * D);
  CHECK(listed.nnz() == n);
}

TEST_CASE("A sparse vector is not searched again for every row", "[plans]") {
  const Csr D = diagonal_of(2);
  const sd::SparseVector<double> f = sd::Vector<double>(n, 1.0);

  CHECK(sd::sum(sd::mask(f, f * D)) == 2.0 * n);
  CHECK(static_cast<double>(sd::einsum("i,ij,j->", f, D, f)) == 2.0 * n);
}

TEST_CASE("An einsum is planned again when its operands fill", "[plans]") {
  const Csr D = diagonal_of(2);
  const Csr one = Csr::from_coo(n, n, {7}, {7}, {1.0});
  const auto chain = [](const Csr& a, const Csr& b, const Csr& c) {
    return Csr(sd::einsum("ij,jk,kl->il", a, b, c));
  };

  CHECK(sd::sum(chain(one, D, one)) == 2);
  CHECK(sd::sum(chain(D, D, one)) == 4);
  CHECK(sd::sum(chain(D, D, D)) == 8.0 * n);
}

TEST_CASE("Products and softmax cost their entries, however hypersparse the extents", "[plans]") {
  const std::int64_t extent = GENERATE(std::int64_t{1} << 31, std::int64_t{1} << 40);
  std::vector<std::int64_t> indices = every_index();
  for (std::int64_t& index : indices) {
    index *= extent / n;
  }
  using Dcsr = sd::DcsrMatrix<double, std::int64_t>;
  const Dcsr G = Dcsr::from_coo(extent, extent, indices, indices, std::vector(n, 3.0));

  const Dcsr square = sd::mask(G, G * G);
  CHECK(square.nnz() == n);
  CHECK(square.at(indices.back(), indices.back()) == 9);
  CHECK(sd::sum(sd::row_softmax(G)) == n);
}

TEST_CASE("A result too large for its offsets is refused before a temporary holds it", "[.slow]") {
  constexpr std::int64_t side = 46341;
  const Csr column = sd::Matrix<double>(side, 1, 1.0);
  Csr C;
  test::check_throws<sd::LimitError>([&] { C = sd::relu(column * sd::transpose(column)); },
                                     {"2147488281", "std::int64_t"});
}
