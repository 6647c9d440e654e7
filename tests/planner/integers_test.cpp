#include "support/catch.hpp"
#include "support/reference.hpp"

#include <spardial/spardial.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

namespace {

using Int64s = std::vector<std::int64_t>;

constexpr int billion = 1'000'000'000;

template <class Sparse> Sparse single_entry(typename Sparse::value_type value) {
  return Sparse::from_coo(1, 1, {0}, {0}, {value});
}

} // namespace

TEMPLATE_TEST_CASE("A sum of integers has 64 bits", "[integers][arithmetic]", sd::Matrix<int>,
                   sd::CsrMatrix<int>, sd::CscMatrix<int>, sd::CooMatrix<int>) {
  const TestType A = sd::Matrix<int>(3, 3, billion);
  const sd::Vector<int> x(3, 2);
  static_assert(std::is_same_v<decltype(sd::sum(A)), std::int64_t>);

  CHECK(sd::sum(sd::Vector<int>(3, billion)) == 3LL * billion);
  CHECK(sd::sum(A) == 9LL * billion);
  CHECK(sd::sum(sd::diagonal(A)) == 3LL * billion);
  CHECK(sd::sum(A * x) == 18LL * billion);
  CHECK(sd::dot(A, A) == 9LL * billion * billion);
  CHECK(static_cast<std::int64_t>(sd::einsum("ii", A)) == 3LL * billion);
  CHECK(test::copy_of(sd::eval(sd::row_sum(A))) == Int64s(3, 3LL * billion));
  CHECK(test::copy_of(sd::eval(sd::col_sum(A))) == Int64s(3, 3LL * billion));
  CHECK(sd::sum(sd::Vector<unsigned>(2, 4'000'000'000U)) == 8'000'000'000U);
}

TEST_CASE("A product is computed in a wider destination's type", "[integers][arithmetic]") {
  const auto A = single_entry<sd::CsrMatrix<int>>(100'000);
  const sd::Vector<int> x{-100'000};
  const sd::Matrix<int> U(1, 1, 100'000);
  constexpr std::int64_t square = 10LL * billion;

  CHECK(sd::CsrMatrix<std::int64_t>(A * A).at(0, 0) == square);
  CHECK(sd::Matrix<std::int64_t>(U * U)(0, 0) == square);
  CHECK(sd::CsrMatrix<std::int64_t>(sd::sddmm(A, U, U)).at(0, 0) == 100'000 * square);
  CHECK(sd::Vector<std::int64_t>(sd::abs(A * x) + x)[0] == square - 100'000);
  CHECK(sd::Vector<std::int64_t>(single_entry<sd::CsrMatrix<unsigned>>(100'000) * x)[0] == -square);
  CHECK(sd::Vector<double>(A * x)[0] == -1e10);
}

TEST_CASE("A value that its destination cannot hold is an error", "[integers][arithmetic]") {
  const sd::Vector<std::int64_t> large{1, 5LL * billion};
  const auto A = single_entry<sd::CsrMatrix<std::int8_t>>(100);
  sd::Vector<int> y{7, 8};

  test::check_throws<sd::LimitError>([&] { y = large; }, {"5000000000", "i32"});
  test::check_throws<sd::LimitError>([&] { y += large; }, {"5000000008"});
  test::check_throws<sd::LimitError>([&] { y = sd::row_sum(sd::Matrix<int>(2, 3, billion)); },
                                     {"3000000000"});
  CHECK(test::copy_of(y) == std::vector{7, 8});
  test::check_throws<sd::LimitError>([&] { (void)sd::Vector<unsigned>(-y); }, {"-7", "u32"});
  test::check_throws<sd::LimitError>([&] { (void)sd::SparseVector<int>(large); }, {"5000000000"});
  test::check_throws<sd::LimitError>([&] { (void)sd::CscMatrix<std::int8_t>(A * A); }, {"10000"});

  y = sd::Vector<std::int64_t>{std::numeric_limits<int>::min(), std::numeric_limits<int>::max()};
  CHECK(test::copy_of(y) ==
        std::vector{std::numeric_limits<int>::min(), std::numeric_limits<int>::max()});
}

TEST_CASE("Element-wise arithmetic wraps, as NumPy's does", "[integers][arithmetic]") {
  sd::Vector<int> x{2 * billion};
  sd::Vector<std::int8_t> small{100};

  x += x;
  small += small;

  CHECK(x[0] == -294'967'296);
  CHECK(small[0] == -56);
}

TEMPLATE_TEST_CASE("The tropical semirings saturate", "[integers][arithmetic]", int, unsigned,
                   std::int64_t) {
  using Limits = std::numeric_limits<TestType>;
  const auto product = [](TestType a, TestType b, const auto& semiring) {
    const auto A = single_entry<sd::CsrMatrix<TestType>>(a);
    return sd::eval(sd::multiply(A, sd::Vector<TestType>{b}, semiring))[0];
  };
  constexpr TestType most = Limits::max() - 5;

  CHECK(product(most, most, sd::min_plus) == Limits::max());
  CHECK(product(most, most, sd::max_plus) == Limits::max());
  CHECK(product(most, 4, sd::min_plus) == Limits::max() - 1);
  if constexpr (Limits::is_signed) {
    CHECK(product(-most, -most, sd::max_plus) == Limits::lowest());
    CHECK(product(-most, -most, sd::min_plus) == Limits::lowest());
    CHECK(product(most, -most, sd::min_plus) == 0);
  }
}

TEST_CASE("A semiring's infinity is that of its destination", "[integers][arithmetic]") {
  const auto P = sd::CsrMatrix<short>::from_coo(4, 3, {0, 1, 2}, {0, 1, 2}, {7, 30'000, -5});
  const sd::Vector<short> z{1, 30'000, 32'767};
  const auto A = sd::CsrMatrix<int>::from_coo(3, 2, {0, 1}, {0, 1}, {2 * billion, -1});
  const sd::Vector<int> x{2 * billion, std::numeric_limits<int>::max()};
  constexpr std::int64_t endless = std::numeric_limits<std::int64_t>::max();
  const sd::Semiring plain{[](auto a, auto b) { return a + b; },
                           [](auto a, auto b) { return a * b; }, 0};

  CHECK(test::copy_of(sd::Vector<short>(sd::multiply(P, z, sd::min_plus))) ==
        std::vector<short>{8, 32'767, 32'767, 32'767});
  CHECK(test::copy_of(sd::Vector<std::int64_t>(sd::multiply(A, x, sd::min_plus))) ==
        Int64s{4LL * billion, endless, endless});
  CHECK(sd::Vector<double>(sd::multiply(A, x, sd::min_plus))[2] ==
        std::numeric_limits<double>::infinity());
  CHECK(sd::Vector<std::int64_t>(sd::multiply(A, x, plain))[0] == 4LL * billion * billion);
}

TEST_CASE("Signed and unsigned factors keep their sign in 64 bits", "[integers][arithmetic]") {
  const auto J = single_entry<sd::CsrMatrix<int>>(-1);
  const sd::Vector<unsigned> u{5};

  CHECK(sd::dot(sd::Vector<int>{-1}, u) == -5);
  CHECK(sd::norm(J * u) == 5);
  CHECK(sd::Vector<int>(J * u)[0] == -5);
  test::check_throws<sd::LimitError>(
      [] {
        (void)sd::Vector<short>(single_entry<sd::CsrMatrix<int>>(65'536) * sd::Vector<int>{65'536});
      },
      {"4294967296"});
}

TEMPLATE_TEST_CASE("Repeats whose sum does not fit are an error", "[integers][entries]",
                   sd::CsrMatrix<std::int8_t>, sd::CooMatrix<std::int8_t>,
                   sd::Matrix<std::int8_t>) {
  const std::vector<int> places{0, 0, 1, 1};
  const std::vector<std::int8_t> first{100, 100, 1, 1};
  const std::vector<std::int8_t> last{1, 1, -100, -100};

  test::check_throws<sd::LimitError>([&] { (void)TestType::from_coo(2, 2, places, places, first); },
                                     {"200", "i8"});
  test::check_throws<sd::LimitError>([&] { (void)TestType::from_coo(2, 2, places, places, last); },
                                     {"-200"});
  const auto view = sd::coo_view(2, 2, places, places, first);
  test::check_throws<sd::LimitError>([&] { (void)TestType(view); }, {"200"});
  test::check_throws<sd::LimitError>([&] { (void)view.at(0, 0); }, {"200"});
  CHECK(TestType::from_coo(1, 1, {0, 0, 0}, {0, 0, 0}, {100, 100, -90}).at(0, 0) == 110);
}
