// Small cases in which sparse libraries often go wrong, with values worked by hand.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <array>
#include <complex>
#include <limits>

using test::column;
using test::copy_of;
using test::elements_of;
using test::entries_of;
using test::evaluated;
using test::Grid;
using test::make;
using test::not_a_number;
using test::sparse;

namespace {

using Csr = sd::CsrMatrix<double>;
using Csc = sd::CscMatrix<double>;
using Dense = sd::Matrix<double>;
using Vector = sd::Vector<double>;

const Grid a = sparse({{1, 2, 0}, {0, 0, 3}, {4, 0, 5}});
const Grid ax = column({5, 9, 19});

struct Example {
  Csr A = make<Csr>(a);
  Vector x{1, 2, 3};
};

} // namespace

TEST_CASE_METHOD(Example, "The destination may be an operand", "[arithmetic]") {
  SECTION("a vector") {
    x = A * x;
    CHECK(elements_of(x) == ax);
  }
  SECTION("a product") {
    A = A * A;
    CHECK(entries_of(A) == sparse({{1, 2, 6}, {12, 0, 15}, {24, 8, 25}}));
  }
  SECTION("a sum with the transpose") {
    A = A + sd::transpose(A);
    CHECK(entries_of(A) == sparse({{2, 2, 4}, {2, 0, 3}, {4, 3, 10}}));
  }
  SECTION("a dense transpose") {
    Dense D = A;
    D = sd::transpose(D);
    CHECK(elements_of(D) == test::filled(test::transposed(a)));
  }
  SECTION("views that overlap in part") {
    std::vector<double> data{1, 2, 3, 0};
    sd::vector_view(&data[1], 3) = A * sd::vector_view(data.data(), 3);
    CHECK(data == std::vector<double>{1, 5, 9, 19});
    sd::vector_view(&data[1], 3) = 2.0 * sd::vector_view(data.data(), 3);
    CHECK(data == std::vector<double>{1, 2, 10, 18});
  }
  SECTION("the matrix's own values") {
    sd::vector_view(&A.values()[2], 3) = A * x;
    CHECK(copy_of(A.values()) == std::vector<double>{1, 2, 5, 9, 19});
  }
}

TEST_CASE_METHOD(Example, "Strided vectors leave the elements between alone", "[arithmetic]") {
  const std::array spread{1.0, 9.0, 2.0, 9.0, 3.0};
  Dense M(3, 2, 7);
  sd::vector_view(&M(0, 1), 3, 2) = A * sd::vector_view(spread.data(), 3, 2);
  CHECK(copy_of(M) == std::vector<double>{7, 5, 7, 9, 7, 19});
  sd::vector_view(&M(0, 0), 3, 2) = A * sd::vector_view(&M(0, 1), 3, 2);
  CHECK(copy_of(M) == std::vector<double>{23, 5, 57, 9, 115, 19});
}

TEMPLATE_TEST_CASE("The destination's old NaNs do not reach the result", "[arithmetic]", Csr, Csc) {
  const auto A = make<TestType>(a);
  const Vector x{1, 2, 3};
  Vector y(3, not_a_number);
  y = A * x;
  CHECK(elements_of(y) == ax);
  y.fill(not_a_number);
  y = A * x + 0.0 * y;
  CHECK(elements_of(y) == ax);

  const Vector other(3, not_a_number);
  y = A * x + 0.0 * other;
  CHECK(elements_of(y) == elements_of(other));
}

TEST_CASE_METHOD(Example, "An absent entry never meets a NaN, but a block's fill does",
                 "[arithmetic]") {
  x[1] = not_a_number;
  CHECK(evaluated(A * x) == column({not_a_number, 9, 19}));
  CHECK(evaluated(sd::BsrMatrix<double, 3, 3>(A) * x) == elements_of(Vector(3, not_a_number)));
  CHECK(evaluated(sd::hadamard(A, Dense(3, 3, test::infinity))) == test::scaled(test::infinity, a));
}

TEST_CASE_METHOD(Example, "A maximum is over the stored entries", "[arithmetic]") {
  CHECK(evaluated(sd::row_max(-A)) == column({-1, -3, -4}));
  CHECK(sd::min(A) == 1);
  A.values()[1] = not_a_number;
  CHECK(evaluated(sd::row_max(-A)) == column({not_a_number, -3, -4}));
}

TEST_CASE("A maximum can count absent entries as 0, in the ways that the manual gives",
          "[arithmetic]") {
  const auto A = make<Csr>(sparse({{-1, -2}, {0, -3}, {4, 0}, {0, 0}}));
  CHECK(evaluated(sd::relu(sd::row_max(A))) == column({0, 0, 4, 0}));

  const auto counts = sd::row_sum(sd::map([](auto) { return 1; }, A));
  const auto with_absent = [n = A.cols()](auto best, auto count) {
    return sd::select(count < n, sd::relu(best), best);
  };
  CHECK(evaluated(sd::map(with_absent, sd::row_max(A), counts)) == column({-1, 0, 4, 0}));
}

TEST_CASE_METHOD(Example, "Cancelled entries stay until they are pruned", "[arithmetic]") {
  Csr zeros = A - A;
  CHECK(entries_of(zeros) == test::scaled(0, a));
  CHECK(sd::prune(zeros).nnz() == 0);
  CHECK(zeros.rows() == 3);
}

TEST_CASE_METHOD(Example, "The indices of a sparse product ascend in each row", "[arithmetic]") {
  CHECK(copy_of(Csr(A * A).indices()) == std::vector{0, 1, 2, 0, 2, 0, 1, 2});
  CHECK(copy_of(Csr(sd::transpose(A) * A).indices()) == std::vector{0, 1, 2, 0, 1, 0, 2});
}

TEST_CASE_METHOD(Example, "Unsorted and repeated indices act as the clean matrix", "[arithmetic]") {
  const std::array offsets{0, 2, 3, 6};
  const std::array rows{0, 0, 1, 2, 2, 2};
  const std::array cols{0, 1, 2, 2, 0, 2};
  const std::array values{1.0, 2.0, 3.0, 2.0, 4.0, 3.0};
  const auto check = [&](const auto& V) {
    CHECK(evaluated(V * x) == ax);
    CHECK(evaluated(sd::hadamard(V, V)) == sparse({{1, 4, 0}, {0, 0, 9}, {16, 0, 25}}));
    CHECK(evaluated(sd::row_max(V)) == column({2, 3, 5}));
    CHECK(copy_of(Csr(V).indices()) == copy_of(A.indices()));
  };
  check(sd::csr_view(3, 3, offsets, cols, values));
  check(sd::coo_view(3, 3, rows, cols, values));
}

TEMPLATE_TEST_CASE("CSR plus CSC goes into any format", "[arithmetic]", Csr, Csc,
                   sd::CooMatrix<double>) {
  CHECK(entries_of(TestType(make<Csr>(a) + make<Csc>(a))) == test::scaled(2, a));
}

TEST_CASE_METHOD(Example, "A dense or scalar term counts once in each row", "[arithmetic]") {
  CHECK(evaluated(A * x + x) == column({6, 11, 22}));
  CHECK(evaluated(A * x + 1.0) == column({6, 10, 20}));
  CHECK(evaluated(sd::row_sum(A)) == column({3, 3, 9}));
}

TEMPLATE_TEST_CASE("Empty operands give zeros of the right shape", "[arithmetic]", Csr, Csc) {
  const auto [rows, cols] =
      GENERATE(std::pair{0, 3}, std::pair{3, 0}, std::pair{3, 3}, std::pair{0, 0});
  CAPTURE(rows, cols);
  const TestType A = rows + cols == 0 ? TestType() : TestType(rows, cols);
  const auto nothing = [](int m, int n) { return test::random_grid(m, n, 1, 0); };
  const auto zeros = [&](int m, int n) { return test::filled(nothing(m, n)); };
  CHECK(evaluated(A * Vector(cols, 1)) == zeros(rows, 1));
  CHECK(evaluated(A * Dense(cols, 19, 1)) == zeros(rows, 19));
  CHECK(evaluated(sd::sddmm(A, Dense(rows, 19, 1), Dense(cols, 19, 1))) == nothing(rows, cols));
  CHECK(evaluated(A * sd::transpose(A)) == nothing(rows, rows));
  CHECK(evaluated(A + A) == nothing(rows, cols));
  CHECK(evaluated(sd::hadamard(A, A)) == nothing(rows, cols));
  CHECK(evaluated(sd::mask(A, Dense(rows, cols, 1))) == nothing(rows, cols));
  CHECK(evaluated(sd::triu(A)) == nothing(rows, cols));
  CHECK(evaluated(sd::pruned(A)) == nothing(rows, cols));
  CHECK(evaluated(sd::scale_rows(sd::scale_cols(A, Vector(cols, 2)), Vector(rows, 2))) ==
        nothing(rows, cols));
  CHECK(evaluated(sd::map([](auto v) { return v + 1; }, A)) == nothing(rows, cols));
  CHECK(evaluated(sd::multiply(A, sd::transpose(A), sd::min_plus)) == nothing(rows, rows));
  CHECK(elements_of(Dense(sd::einsum("ij,ik->jk", A, Dense(rows, 2, 1)))) == zeros(cols, 2));
  CHECK(evaluated(sd::row_softmax(A)) == nothing(rows, cols));
  CHECK(evaluated(sd::row_softmax(A) * Vector(cols, 1)) == zeros(rows, 1));
  CHECK(evaluated(sd::row_max(A)) == zeros(rows, 1));
  CHECK(evaluated(sd::col_sum(A)) == zeros(cols, 1));
  CHECK(evaluated(sd::diagonal(A)) == zeros(std::min(rows, cols), 1));
  CHECK(entries_of(sd::CooMatrix<double>(A)) == nothing(rows, cols));
  CHECK(elements_of(Dense(A)) == zeros(rows, cols));
  CHECK(sd::sum(A) == 0);
  CHECK(sd::min(A) == 0);
  CHECK(sd::norm(A) == 0);
}

TEST_CASE("row_softmax is safe on large scores and on empty rows", "[arithmetic]") {
  const auto scores = make<Csr>(sparse({{1000, 0, 1000}, {0, 0, 0}, {0, -1000, 0}}));
  CHECK(evaluated(sd::row_softmax(scores)) == sparse({{0.5, 0, 0.5}, {0, 0, 0}, {0, 1, 0}}));
}

TEMPLATE_TEST_CASE("Halves are summed in single precision", "[arithmetic]", sd::Float16,
                   sd::BFloat16) {
  const Grid ones(1, 4096, [](auto, auto) { return 1.0; });
  const auto A = make<sd::CsrMatrix<TestType>>(ones);
  const sd::Vector<TestType> x(4096, 1.0F);
  CHECK(evaluated(A * x) == column({4096}));
  CHECK(evaluated(make<sd::CscMatrix<TestType>>(ones) * x) == column({4096}));
  CHECK(evaluated(A * sd::Matrix<TestType>(4096, 1, 1.0F)) == column({4096}));
  CHECK(evaluated(A * sd::transpose(A)) == column({4096}));
  CHECK(static_cast<float>(sd::sum(A)) == 4096);

  const std::vector<int> zeros(4096);
  const auto repeats = sd::coo_view(1, 1, zeros, zeros, x.values());
  CHECK(static_cast<float>(repeats.at(0, 0)) == 4096);
  CHECK(static_cast<float>(sd::CsrMatrix<TestType>(repeats).at(0, 0)) == 4096);
  CHECK(static_cast<float>(sd::DcsrMatrix<TestType>(repeats).at(0, 0)) == 4096);
}

TEST_CASE_METHOD(Example, "An expression keeps its temporary operands alive", "[arithmetic]") {
  const auto expression = make<Csr>(a) * x;
  // It would take the freed arrays.
  const auto other = make<Csr>(test::scaled(7, a));
  CHECK(evaluated(expression) == ax);
}

TEST_CASE_METHOD(Example, "A value changed between two products is seen", "[arithmetic]") {
  const auto expression = A * x;
  CHECK(evaluated(expression) == ax);
  A.values()[0] = 2;
  CHECK(evaluated(expression) == column({6, 9, 19}));
}

TEMPLATE_TEST_CASE("Integers multiply, add and reduce", "[elements]", std::int8_t, std::uint16_t,
                   int, std::uint64_t) {
  const auto A = make<sd::CsrMatrix<TestType>>(test::scaled(20, a));
  CHECK(evaluated(A * sd::Vector<TestType>{1, 2, 3}) == test::scaled(20, ax));
  CHECK(evaluated(A * A) == test::scaled(400, test::product(a, a)));
  CHECK(sd::sum(A + A) == 600);
}

TEST_CASE("Integers are exact to 64 bits, wrap, and give 0 when divided by 0", "[elements]") {
  constexpr std::int64_t odd = (std::int64_t{1} << 60) + 1;
  const auto A = sd::CsrMatrix<std::int64_t>::from_coo(1, 1, {0}, {0}, {odd});
  CHECK(sd::eval(A * sd::Vector<std::int64_t>{3})[0] == 3 * odd);
  CHECK(sd::eval(A * sd::Vector<std::int64_t>{16})[0] == 16);
  constexpr int lowest = std::numeric_limits<int>::min();
  const sd::Vector<int> x{7, lowest};
  CHECK(copy_of(sd::eval(x / 0)) == std::vector{0, 0});
  CHECK(copy_of(sd::eval(x / -1)) == std::vector{-7, lowest});
}

TEST_CASE("Booleans count in a product, and mixed operands promote", "[elements]") {
  const auto pattern = make<sd::CsrMatrix<bool>>(a);
  const sd::Vector<bool> all(3, true);
  CHECK(evaluated(pattern * all) == column({2, 1, 2}));
  CHECK(elements_of(sd::Vector<bool>(pattern * all)) == column({1, 1, 1}));
  CHECK(evaluated(pattern * sd::Vector<float>{0.5, 1, 2}) == column({1.5, 2, 2.5}));
  CHECK(sd::eval(make<sd::CsrMatrix<float>>(a) * Vector{0, 0.1, 0})[0] == 0.2);
  CHECK(evaluated(0.5 * make<sd::CsrMatrix<int>>(a)) == test::scaled(0.5, a));
}

TEMPLATE_TEST_CASE("Complex values multiply, and only dot conjugates", "[elements]", float,
                   double) {
  using Complex = std::complex<TestType>;
  using Values = std::vector<Complex>;
  const auto A =
      sd::CsrMatrix<Complex>::from_coo(2, 2, {0, 0, 1}, {0, 1, 1}, Values{{0, 1}, {2, 0}, {1, -1}});
  const sd::Vector<Complex> x{Complex(3, 4), Complex(0, 12)};
  CHECK(copy_of(sd::eval(A * x)) == Values{{-4, 27}, {12, 12}});
  CHECK(copy_of(sd::eval(sd::transpose(A) * x)) == Values{{-4, 3}, {18, 20}});
  CHECK(copy_of(sd::eval(sd::conj(A) * sd::Vector<TestType>{1, 2})) == Values{{4, -1}, {2, 2}});
  CHECK(copy_of(sd::eval(A * A).values()) == Values{{-1, 0}, {2, 0}, {0, -2}});
  CHECK(sd::dot(x, Complex(0, 1) * x) == Complex(0, 169));
  CHECK(sd::norm(x) == 13);
  CHECK(evaluated(sd::abs(x) + sd::imag(x) - sd::real(x)).is_near(column({6, 24}), 1e-6));
}

TEST_CASE("An infinite factor never meets an empty row", "[arithmetic]") {
  const auto A = sd::CsrMatrix<double>::from_coo(2, 2, {0}, {0}, {1.0});
  const sd::Vector<double> x{1.0, 1.0};
  // One call site, whose first plan applies the number to the sums.
  for (const double factor : {2.0, test::infinity, 4.0}) {
    CHECK(test::copy_of(sd::eval(factor * A * x)) == std::vector{factor, 0.0});
    CHECK(test::copy_of(sd::eval(A / (1 / factor) * x)) == std::vector{factor, 0.0});
  }
}

TEST_CASE("A view's repeated entries are summed before they meet an infinity", "[arithmetic]") {
  const std::vector offsets{0, 2};
  const std::vector indices{0, 0};
  const std::vector values{3.0, -2.0};
  const sd::Vector<double> x{test::infinity};
  CHECK(sd::eval(sd::csr_view(1, 1, offsets, indices, values) * x)[0] == test::infinity);
  CHECK(sd::eval(sd::coo_view(1, 1, indices, indices, values) * x)[0] == test::infinity);
}

TEST_CASE("An expression outlives the views and expressions that it names", "[arithmetic]") {
  std::vector data{1.0, 2.0};
  const auto make = [&] {
    const auto x = sd::vector_view(data.data(), 2);
    const auto doubled = 2.0 * x;
    return doubled + x;
  };
  const auto expression = make();
  CHECK(test::copy_of(sd::eval(expression)) == std::vector{3.0, 6.0});
}

TEST_CASE("The norm of floats neither overflows nor vanishes", "[arithmetic]") {
  CHECK(sd::norm(sd::Vector<float>{0x3p70F, 0x4p70F}) == 0x5p70F);
  CHECK(sd::norm(sd::Vector<float>{0x3p-90F, 0x4p-90F}) == 0x5p-90F);
}
