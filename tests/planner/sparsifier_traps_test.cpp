// Expressions that MLIR's sparsifier gets wrong, crashes on or crawls through if given as they are.
// Where the fault is one of time, the operands are so large that the test would never end.
#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/mapped_array.hpp"
#include "support/plan.hpp"
#include "support/reference.hpp"
#include "support/thread_limit.hpp"

#include <array>
#include <complex>
#include <numeric>

using test::dense_product;
using test::elements_of;
using test::entries_of;
using test::evaluated;
using test::Grid;
using test::make;
using test::plus;
using test::product;
using test::random_grid;
using test::transposed;

namespace {

using Csr = sd::CsrMatrix<double>;
using Csc = sd::CscMatrix<double>;
using Bsr = sd::BsrMatrix<double, 2, 2>;
using Dense = sd::Matrix<double>;
using Vector = sd::Vector<double>;

struct TrapOperands {
  Grid a = random_grid(12, 12, 1, 30);
  Grid b = random_grid(12, 12, 2, 30);
  Grid v = random_grid(12, 1, 3);
  Csr A = make<Csr>(a);
  Csr B = make<Csr>(b);
  Vector x = make<Vector>(v);
};

constexpr std::int64_t million = 1'000'000;

/// Twos at (i, i + 1), around the edge.
template <class Matrix> Matrix cycle() {
  std::vector<int> rows(million);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<int> cols = rows;
  std::ranges::rotate(cols, cols.begin() + 1);
  return Matrix::from_coo(million, million, rows, cols, std::vector(million, 2.0));
}

bool are_all(std::span<const double> values, double expected) {
  return std::ranges::count(values, expected) == million;
}

} // namespace

TEST_CASE_METHOD(TrapOperands, "An operand used twice keeps its arrays", "[traps]") {
  for (int round = 0; round < 3; ++round) {
    CHECK(evaluated(A + sd::transpose(A)) == plus(a, transposed(a)));
    CHECK(entries_of(A) == a);
  }
}

TEST_CASE("COO rows longer than a vector register multiply right", "[traps]") {
  const Grid a = random_grid(5, 67, 1, 90);
  const Grid x = random_grid(67, 1, 2);
  CHECK(evaluated(make<sd::CooMatrix<double>>(a) * make<Vector>(x)) == dense_product(a, x));
}

TEST_CASE("Threads do not race on the rows of a CSC product", "[traps]") {
  const test::ThreadLimit limit(7);
  const auto A = make<Csc>(Grid(4, million / 10, [](auto, auto) { return 1.0; }));
  for (int round = 0; round < 5; ++round) {
    CHECK(test::copy_of(sd::eval(A * Vector(A.cols(), 10))) == std::vector<double>(4, million));
  }
}

TEST_CASE("The sum of all entries runs with threads", "[traps]") {
  const test::ThreadLimit limit(7);
  CHECK(sd::sum(cycle<Csr>()) == 2 * million);
}

TEMPLATE_TEST_CASE("A semiring's sum starts from its identity", "[traps]", Csr, Csc) {
  const auto A = make<TestType>(test::sparse({{5, 7}, {0, 0}}));
  Vector y(2, -100);
  y = sd::multiply(A, Vector{4, 1}, sd::min_plus);
  CHECK(elements_of(y) == test::column({8, test::infinity}));
}

TEST_CASE_METHOD(TrapOperands, "Sparse temporaries are freed", "[traps]") {
  const auto live_after_rounds = [&] {
    for (int round = 0; round < 1000; ++round) {
      x = sd::row_sum((A + B) * (A * B));
    }
    return test::live_bytes();
  };
  const std::int64_t before = live_after_rounds();
  CHECK(live_after_rounds() - before < std::int64_t{16} * 1024);
  CHECK(elements_of(x) == test::filled(test::row_totals(product(plus(a, b), product(a, b)))));
}

TEST_CASE("A dense product under a sparse factor is computed only where that has entries",
          "[traps]") {
  const auto S = cycle<Csr>();
  const Dense U(million, 3, 1);
  CHECK(are_all(Csr(sd::hadamard(S, U * sd::transpose(U))).values(), 6));
  CHECK(are_all(Csr(sd::mask(S, U * sd::transpose(U))).values(), 3));
}

TEST_CASE("Rows times columns does not try every pair", "[traps]") {
  const auto A = cycle<Csr>();
  CHECK(are_all(Csr(A * sd::transpose(A)).values(), 4));
  CHECK(are_all(Csr(A * cycle<Csc>()).values(), 4));
}

TEST_CASE_METHOD(TrapOperands, "Functions that do not keep 0 act on the stored entries",
                 "[traps]") {
  const auto larger = [](auto p, auto q) { return sd::max(p, q); };
  const auto smaller = [](auto p, auto q) { return sd::min(p, q); };
  CHECK(evaluated(sd::exp(A)).is_near(test::mapped(a, [](double p) { return std::exp(p); })));
  CHECK(evaluated(sd::cos(A)).is_near(test::mapped(a, [](double p) { return std::cos(p); })));
  CHECK(evaluated(sd::map(larger, A, B)) == test::intersected(a, b, test::larger));
  CHECK(evaluated(sd::map(smaller, A, B)) == test::intersected(a, b, test::smaller));
  CHECK(evaluated(sd::map(std::divides<>(), A, B)) == test::intersected(a, b, std::divides<>()));
}

TEST_CASE_METHOD(TrapOperands, "A product may stand beside other terms of its destination",
                 "[traps]") {
  const Grid ax = dense_product(a, v);
  Vector y = x;
  y += A * x + x;
  CHECK(elements_of(y) == plus(ax, test::scaled(2, v)));
  y = x;
  y = 2 * y + A * x;
  CHECK(elements_of(y) == plus(ax, test::scaled(2, v)));
  CHECK(evaluated(sd::map([](auto p, auto q) { return sd::abs(p) + q; }, A, B)) ==
        test::intersected(a, b, [](double p, double q) { return std::abs(p) + q; }));
}

TEMPLATE_TEST_CASE("Coordinates of 2^31 and more are not taken as negative", "[traps]",
                   std::uint32_t, std::int64_t) {
  constexpr std::int64_t first = (std::int64_t{1} << 31) - 3;
  std::vector<std::int64_t> cols(67);
  std::iota(cols.begin(), cols.end(), first);
  const auto A = sd::CsrMatrix<float, TestType>::from_coo(1, first + 67, std::vector(67, 0), cols,
                                                          std::vector(67, 2.0F));
  test::MappedArray<float> x(first + 67);
  std::fill_n(x.data() + first, 67, 1.0F);
  CHECK(sd::eval(A * sd::vector_view(x.data(), A.cols()))[0] == 134);
  CHECK(sd::eval(A * sd::matrix_view(x.data(), A.cols(), 1))(0, 0) == 134);
}

TEST_CASE("Arrays that a kernel would misread are cleaned or refused first", "[traps]") {
  const std::array offsets{0, 3};
  const std::array indices{2, 0, 2};
  const std::array values{1.0, 2.0, 4.0};
  const auto V = sd::csr_view(1, 3, offsets, indices, values);
  CHECK(evaluated(V + make<Csr>(test::sparse({{1, 1, 0}}))) == test::sparse({{3, 1, 5}}));
  test::check_throws<sd::ShapeError>([&] { (void)Bsr(V); }, {"blocks of 2"});
  const std::array overflowed{0, std::numeric_limits<int>::min(), 3};
  test::check_throws<sd::StructureError>(
      [&] { (void)sd::csr_view(2, 3, overflowed, indices, values); });
}

TEST_CASE_METHOD(TrapOperands, "A fused chain writes into the caller's memory", "[traps]") {
  std::vector<double> y(12);
  sd::vector_view(y.data(), 12) = sd::abs(2.0 * (A * x) + x);
  CHECK(test::column(y) == test::mapped(plus(test::scaled(2, dense_product(a, v)), v),
                                        [](double p) { return std::abs(p); }));
}

TEST_CASE_METHOD(TrapOperands, "A strided operand is read where it lies", "[traps]") {
  const auto backwards = sd::vector_view(&x[11], 12, -1);
  Vector y = A * backwards;
  const std::int64_t before = test::allocation_count();
  y = A * backwards;
  const std::int64_t after = test::allocation_count();
  CHECK(after == before);
  CHECK(test::count_steps(A * backwards) == 1);
  CHECK(elements_of(y) == dense_product(a, elements_of(backwards)));
}

TEST_CASE_METHOD(TrapOperands, "A sparse result may need an order that its operands lack",
                 "[traps]") {
  const auto blocks = make<Bsr>(b);
  const Grid filled_b = entries_of(blocks);
  CHECK(entries_of(Csr(sd::transpose(A) * A)) == product(transposed(a), a));
  CHECK(entries_of(Csr(make<Csc>(a) * B)) == product(a, b));
  CHECK(entries_of(Csc(A + B)) == plus(a, b));
  CHECK(evaluated(A + blocks) == plus(a, filled_b));
  CHECK(evaluated(blocks * blocks) == product(filled_b, filled_b));

  const Grid diagonal(12, 1, [&](auto i, auto) { return a(i, i).value_or(0); });
  CHECK(evaluated(sd::diagonal(A)) == diagonal);
  CHECK(static_cast<double>(sd::einsum("ii", A)) == test::total(diagonal));

  const auto T =
      sd::CsfTensor<double, 3>::from_coo({2, 2, 2}, {{{0, 1, 1}, {1, 0, 1}, {1, 0, 1}}}, {1, 2, 3});
  CHECK(entries_of(Csr(sd::einsum("ijk,i->jk", T, Vector{10, 1}))) ==
        test::sparse({{2, 0}, {0, 13}}));
}

TEST_CASE_METHOD(TrapOperands, "2:4 matrices multiply into a sparse result", "[traps]") {
  const auto M =
      make<sd::TwoOfFourMatrix<double>>(test::filtered(a, [](auto, auto j) { return j % 2 == 1; }));
  CHECK(evaluated(M * M) == product(entries_of(M), entries_of(M)));
}

TEST_CASE("A sum of twelve sparse matrices compiles", "[traps]") {
  std::array<Csr, 12> M;
  Grid expected = random_grid(9, 9, 0, 0);
  for (unsigned term = 0; term < M.size(); ++term) {
    const Grid grid = random_grid(9, 9, term, 10);
    M[term] = make<Csr>(grid);
    expected = plus(expected, grid);
  }
  CHECK(evaluated(std::apply([](const auto&... term) { return (... + term); }, M)) == expected);
}

TEMPLATE_TEST_CASE("0 to a complex power with a positive real part is 0", "", float, double) {
  using Z = std::complex<TestType>;
  const sd::Vector<Z> base{Z(0), Z(0), Z(0), Z(0, 1)};
  const sd::Vector<Z> exponent{Z(4, 2), Z(3), Z(0), Z(2)};
  const sd::Vector<Z> y = sd::map([](auto a, auto b) { return pow(a, b); }, base, exponent);
  CHECK(y[0] == Z(0));
  CHECK(y[1] == Z(0));
  CHECK(y[2] == Z(1));
  CHECK(std::abs(y[3] - Z(-1)) < 1e-6);
}

TEST_CASE_METHOD(TrapOperands, "Four sparse factors that cannot be paired share a kernel",
                 "[traps]") {
  const auto d = sd::SparseVector<double>::from_coo(12, {1, 5}, {2.0, 3.0});
  const sd::CsfTensor<double, 3> S = sd::einsum("j,lk,lr,j->klr", d, A, B, d);
  const sd::Tensor<double, sd::Dense<3>> T = S;
  const Dense left = A;
  const Dense right = B;
  for (int l = 0; l < 12; ++l) {
    CHECK(T(3, l, 7) == 13 * left(l, 3) * right(l, 7));
  }
}

TEMPLATE_TEST_CASE("What lies outside a mask is converted to the destination's type", "[traps]",
                   bool, float, std::complex<double>) {
  const auto M = Csr::from_coo(2, 2, {0, 1}, {0, 1}, {1.0, 1.0});
  const auto A = Csr::from_coo(2, 2, {0, 0, 1}, {0, 1, 0}, {5.0, 1.0, 0.0});
  const sd::CsrMatrix<TestType> B = sd::mask(sd::complement(M), A);
  REQUIRE(B.values().size() == 2);
  CHECK(B.values()[0] == TestType(1));
  CHECK(B.values()[1] == TestType(0));
}
