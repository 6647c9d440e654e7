#include "support/catch.hpp"
#include "support/data.hpp"
#include "support/reference.hpp"

#include <spardial/io.hpp>

#include <array>
#include <string>

using test::dense_product;
using test::elements_of;
using test::entries_of;
using test::Grid;
using test::make;
using test::product;
using test::random_grid;
using test::transposed;

namespace {

using Csr = sd::CsrMatrix<double>;
using Dense = sd::Matrix<double>;
using Vector = sd::Vector<double>;
using DenseCube = sd::DenseTensor<double, 3>;

/// The tensor T(i, j, k) = unfolded(i * 5 + j, k).
template <class Tensor> Tensor fold(const Grid& unfolded) {
  std::array<std::vector<std::int64_t>, 3> coordinates;
  std::vector<double> values;
  for (std::int64_t row = 0; row < unfolded.rows(); ++row) {
    for (std::int64_t k = 0; k < unfolded.cols(); ++k) {
      if (const test::Cell cell = unfolded(row, k)) {
        coordinates[0].push_back(row / 5);
        coordinates[1].push_back(row % 5);
        coordinates[2].push_back(k);
        values.push_back(*cell);
      }
    }
  }
  return Tensor::from_coo({unfolded.rows() / 5, 5, unfolded.cols()}, coordinates, values);
}

template <class Tensor> Grid unfold(const Tensor& tensor) {
  return {tensor.extent(0) * 5, tensor.extent(2),
          [&](auto row, auto k) { return tensor.at(row / 5, row % 5, k); }};
}

/// For each entry, adds its value times the other dimensions' factors to its row of the result.
template <int Rank>
Grid plain_mttkrp(const sd::CooTensor<double, Rank>& T, const std::vector<Dense>& factors,
                  int mode) {
  Dense result(T.extent(mode), factors[0].cols());
  for (std::int64_t entry = 0; entry < T.nnz(); ++entry) {
    for (std::int64_t r = 0; r < result.cols(); ++r) {
      double term = T.values()[entry];
      for (int dimension = 0; dimension < Rank; ++dimension) {
        term *= dimension == mode ? 1 : factors[dimension](T.indices(dimension)[entry], r);
      }
      result(T.indices(mode)[entry], r) += term;
    }
  }
  return elements_of(result);
}

template <class Tensor> std::vector<Dense> factors_for(const Tensor& T) {
  std::vector<Dense> factors(Tensor::rank);
  for (int dimension = 0; dimension < Tensor::rank; ++dimension) {
    factors[dimension] = test::with_fractions(Dense(T.extent(dimension), 8));
  }
  return factors;
}

template <class Tensor> void check_mttkrp(const Tensor& T, const sd::CooTensor<double, 3>& list) {
  const auto F = factors_for(T);
  CHECK(elements_of(Dense(sd::einsum("ijk,jr,kr->ir", T, F[1], F[2])))
            .is_near(plain_mttkrp<3>(list, F, 0), 1e-10));
  CHECK(elements_of(Dense(sd::einsum("ijk,ir,kr->jr", T, F[0], F[2])))
            .is_near(plain_mttkrp<3>(list, F, 1), 1e-10));
  CHECK(elements_of(Dense(sd::einsum("ijk,ir,jr->kr", T, F[0], F[1])))
            .is_near(plain_mttkrp<3>(list, F, 2), 1e-10));
}

} // namespace

TEMPLATE_TEST_CASE("MTTKRP, TTV and TTM equal their definitions", "[einsum]",
                   (sd::CsfTensor<double, 3>), (sd::CooTensor<double, 3>)) {
  const Grid t = random_grid(20, 7, 1, 15);
  const auto T = fold<TestType>(t);
  check_mttkrp(T, fold<sd::CooTensor<double, 3>>(t));

  const Grid v = random_grid(7, 1, 2);
  const Grid tv = product(t, v);
  const Grid ttv(4, 5, [&](auto i, auto j) { return tv((i * 5) + j, 0); });
  CHECK(entries_of(Csr(sd::einsum("ijk,k->ij", T, make<Vector>(v)))) == ttv);
  CHECK(elements_of(Dense(sd::einsum("ijk,k->ji", T, make<Vector>(v)))) ==
        test::filled(transposed(ttv)));

  const Grid m = random_grid(7, 3, 3);
  CHECK(unfold(DenseCube(sd::einsum("ijk,kr->ijr", T, make<Dense>(m)))) == dense_product(t, m));
  const TestType ttm = sd::einsum("...k,kr->...r", T, make<Dense>(m));
  CHECK(unfold(ttm) == dense_product(t, m));
  CHECK(ttm.nnz() == fold<TestType>(product(t, m)).nnz());
}

TEST_CASE("A repeated index takes the diagonal", "[einsum]") {
  const Grid a = test::sparse({{1, 2, 0}, {0, 0, 3}, {4, 0, 5}});
  const auto A = make<Csr>(a);
  CHECK(static_cast<double>(sd::einsum("ii->", A)) == 6);
  CHECK(static_cast<double>(sd::einsum("ii", make<Dense>(a))) == 6);
  CHECK(elements_of(Vector(sd::einsum("ii->i", A))) == test::column({1, 0, 5}));
  CHECK(entries_of(sd::SparseVector<double>(sd::einsum("ii->i", A))) ==
        test::sparse({{1}, {0}, {5}}));
  CHECK(entries_of(Csr(sd::einsum("ii,ij->ij", A, A))) ==
        test::sparse({{1, 2, 0}, {0, 0, 0}, {20, 0, 25}}));
}

TEST_CASE("One call site follows each new string, with implicit outputs in alphabetical order",
          "[einsum]") {
  const Grid a = random_grid(9, 9, 1, 30);
  const Grid b = random_grid(9, 9, 2, 30);
  const auto A = make<Csr>(a);
  const auto B = make<Csr>(b);
  std::string buffer;
  const auto contract = [&](const char* subscripts) {
    buffer = subscripts;
    return entries_of(Csr(sd::einsum(buffer, A, B)));
  };
  CHECK(contract("ij,jk") == product(a, b));
  CHECK(contract("kj,ji") == transposed(product(a, b)));
  CHECK(contract("ij, kj -> ik") == product(a, transposed(b)));
  CHECK(contract("ij,ij->ij") == test::intersected(a, b));
  CHECK(contract("...,...") == test::intersected(a, b));
  CHECK(contract("ij,jk") == product(a, b));
}

TEST_CASE("An einsum may stand inside a larger expression", "[einsum]") {
  const Grid a = random_grid(9, 9, 1, 30);
  const Grid v = random_grid(9, 1, 2);
  const auto A = make<Csr>(a);
  const auto x = make<Vector>(v);
  CHECK(entries_of(Csr(sd::einsum("ij,jk->ik", A, A) - A)) ==
        test::plus(product(a, a), test::scaled(-1, a)));
  // Dense, so the function reaches the rows that get no term.
  const Vector shifted =
      sd::map([](auto value) { return value + 1; }, sd::einsum("ij,j->i", Csr(9, 9), x));
  CHECK(elements_of(shifted) == elements_of(Vector(9, 1)));
  CHECK(elements_of(Vector(sd::einsum("ij,j->i", A + A, A * x))) ==
        test::scaled(2, dense_product(a, dense_product(a, v))));
}

TEST_CASE("A chain is contracted in an order that keeps its parts small", "[einsum]") {
  // From the left, or in one nest of loops, each of these has 10^12 terms.
  constexpr std::int64_t size = 1'000'000;
  const Dense U(size, 2, 1);
  const Vector x(size, 1);
  const Vector low_rank = sd::einsum("ir,jr,j->i", U, U, x);
  CHECK(std::ranges::count(low_rank, 2.0 * size) == size);

  const auto ones = make<Csr>(Grid(size, 1, [](auto, auto) { return 1.0; }));
  const Vector through_hub = sd::einsum("ih,jh,j->i", ones, ones, x);
  CHECK(std::ranges::count(through_hub, 1.0 * size) == size);
  CHECK(static_cast<double>(sd::einsum("i,j,i,j", x, x, x, x)) == 1e12);
}

TEST_CASE("MTTKRP on published tensors equals a plain loop", "[einsum][data]") {
  const auto folder = test::data_path("tensors");
  if (!folder) {
    return;
  }
  const auto med = sd::read_tns<sd::CooTensor<double, 3>>(*folder / "med.tns.gz");
  check_mttkrp(sd::CsfTensor<double, 3>(med), med);

  const auto med4 = sd::read_tns<sd::CooTensor<double, 4>>(*folder / "med4.tns.gz");
  const auto F = factors_for(med4);
  const Dense M = sd::einsum("ijkl,jr,kr,lr->ir", sd::CsfTensor<double, 4>(med4), F[1], F[2], F[3]);
  CHECK(elements_of(M).is_near(plain_mttkrp<4>(med4, F, 0), 1e-10));
}
