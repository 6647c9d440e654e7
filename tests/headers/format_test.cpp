// Conversions between formats, and the types that results get.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <complex>
#include <type_traits>
#include <utility>

using test::elements_of;
using test::entries_of;
using test::Grid;
using test::make;

namespace {

using Csr = sd::CsrMatrix<double>;
using Csc = sd::CscMatrix<double>;
using Coo = sd::CooMatrix<double>;
using Bsr = sd::BsrMatrix<double, 2, 2>;
using Dense = sd::Matrix<double>;
using Vector = sd::Vector<double>;
using TwoOfFour = sd::TwoOfFourMatrix<double>;

template <sd::Level... levels> using Custom = sd::Tensor<double, sd::Format<sd::Levels<levels...>>>;
using Dcsc = Custom<sd::level::compressed(1), sd::level::compressed(0)>;
using DenseRows = Custom<sd::level::compressed(0), sd::level::dense(1)>;
using CooByCols = Custom<sd::level::repeated(1), sd::level::singleton(0)>;

template <class T> const T& any();
template <class Expected, class Expression>
constexpr bool gives = std::is_same_v<decltype(sd::eval(std::declval<Expression>())), Expected>;

template <class L, class R> using Sum = decltype(any<L>() + any<R>());
template <class L, class R> using Product = decltype(any<L>() * any<R>());
template <class L, class R> using Hadamard = decltype(sd::hadamard(any<L>(), any<R>()));
template <class E> using Transpose = decltype(sd::transpose(any<E>()));

static_assert(gives<Vector, Product<Csr, Vector>>);
static_assert(gives<Dense, Product<Csc, sd::ColMajorMatrix<double>>>);
static_assert(gives<Csc, Product<Csc, Csr>>);
static_assert(gives<Csr, Product<Bsr, Bsr>>);
static_assert(gives<sd::SparseVector<double>, Product<Csr, sd::SparseVector<double>>>);
static_assert(gives<Coo, Sum<Coo, Csr>>);
static_assert(gives<Bsr, Sum<Bsr, Bsr>>);
static_assert(gives<Csr, Sum<TwoOfFour, TwoOfFour>>);
static_assert(gives<Dense, Sum<Csr, Dense>>);
static_assert(gives<Dense, Sum<Csr, Vector>>);
static_assert(gives<sd::CsrMatrix<double, int, std::int64_t>,
                    Sum<Csr, sd::CscMatrix<float, int, std::int64_t>>>);
static_assert(gives<Csc, Hadamard<Dense, Csc>>);
static_assert(gives<Csr, Hadamard<Bsr, Coo>>);
static_assert(gives<Csc, Transpose<Csr>>);
static_assert(gives<Coo, Transpose<Coo>>);
static_assert(gives<sd::ColMajorMatrix<double>, Transpose<Dense>>);
static_assert(gives<Bsr, decltype(sd::sddmm(any<Bsr>(), any<Dense>(), any<Dense>()))>);
static_assert(gives<Csr, decltype(sd::triu(any<Bsr>()))>);
static_assert(gives<Vector, decltype(sd::row_max(any<Coo>()))>);

template <class Result, class L, class R>
constexpr bool promotes = gives<sd::Vector<Result>, Sum<sd::Vector<L>, sd::Vector<R>>>;

static_assert(promotes<double, float, double>);
static_assert(promotes<float, std::int64_t, float>);
static_assert(promotes<int, bool, std::int8_t>);
static_assert(promotes<unsigned, int, unsigned>);
static_assert(promotes<sd::Float16, sd::Float16, sd::Float16>);
static_assert(promotes<float, sd::Float16, sd::BFloat16>);
static_assert(promotes<std::complex<double>, double, std::complex<float>>);
static_assert(gives<sd::Vector<float>, Product<double, sd::Vector<float>>>);
static_assert(gives<Vector, Product<double, sd::Vector<int>>>);
static_assert(gives<Vector, decltype(sd::exp(any<sd::Vector<int>>()))>);
static_assert(gives<Vector, decltype(sd::abs(any<sd::Vector<std::complex<double>>>()))>);

/// Random, with at most two of any four neighbours, so that every format can hold it.
Grid convertible_grid() {
  return test::filtered(test::random_grid(6, 12, 1, 70),
                        [](auto i, auto j) { return i != 2 && (i + j) % 2 == 0; });
}

template <class To, class From>
void check_conversion(const From& source, const Grid& grid, int target) {
  CAPTURE(target);
  const To converted = source;
  CHECK(elements_of(converted) == test::filled(grid));
  // A dense source has no pattern to keep; any other keeps its fill.
  if constexpr (To::is_sparse && !std::is_same_v<To, TwoOfFour>) {
    CHECK(entries_of(converted) ==
          entries_of(make<To>(From::is_sparse ? entries_of(source) : grid)));
  }
}

template <class... To, class From> void check_conversions(const From& source, const Grid& grid) {
  int target = 0;
  (check_conversion<To>(source, grid, target++), ...);
}

} // namespace

TEMPLATE_TEST_CASE("Every format converts to every other", "[format]", Dense, Csr,
                   (sd::CscMatrix<double, std::int64_t>), Coo, sd::DcsrMatrix<double>, Bsr,
                   (sd::BscMatrix<double, 3, 4>), TwoOfFour) {
  const Grid grid = convertible_grid();
  check_conversions<Dense, Csr, sd::CscMatrix<double, std::int64_t>, Coo, sd::DcsrMatrix<double>,
                    Bsr, sd::BscMatrix<double, 3, 4>, TwoOfFour>(make<TestType>(grid), grid);
}

TEMPLATE_TEST_CASE("The user's own list of levels converts and multiplies", "[format]", Dcsc,
                   DenseRows, CooByCols) {
  const Grid grid = convertible_grid();
  const Grid x = test::random_grid(12, 1, 2);
  const auto A = make<TestType>(grid);
  check_conversions<TestType>(make<Csr>(grid), grid);
  check_conversions<Csr>(A, grid);
  CHECK(test::evaluated(A * make<Vector>(x)) == test::dense_product(grid, x));
}

TEST_CASE("A tensor of rank 3 converts between formats and orders of its dimensions", "[format]") {
  using Reversed = Custom<sd::level::dense(2), sd::level::compressed(0), sd::level::compressed(1)>;
  const auto coo =
      sd::CooTensor<double, 3>::from_coo({2, 3, 4}, {{{1, 0, 1}, {2, 1, 0}, {0, 3, 3}}}, {1, 2, 3});
  const Reversed reversed = coo;
  CHECK(test::copy_of(reversed.values()) == std::vector<double>{1, 2, 3});
  const sd::DenseTensor<double, 3> dense = reversed;
  CHECK(dense(1, 0, 3) == 3);
  const sd::CsfTensor<double, 3> csf = dense;
  CHECK(test::copy_of(csf.values()) == std::vector<double>{2, 3, 1});
  CHECK(test::copy_of(csf.indices(2)) == std::vector{3, 3, 0});
}

TEST_CASE("A conversion may change the element, index and offset types", "[format]") {
  const Grid grid = convertible_grid();
  const sd::CsrMatrix<float, std::uint64_t, std::uint32_t> converted =
      make<sd::CsrMatrix<int>>(grid);
  CHECK(entries_of(converted) == grid);
}
