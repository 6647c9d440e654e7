// What constructors and conversions accept, and what they refuse.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <spardial/cuda.hpp>

#include <Eigen/Core>

#include <complex>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

namespace {

template <class Tensor, class... Arguments>
constexpr bool is_made_from = requires(Arguments... arguments) { Tensor(arguments...); } ||
                              requires(Arguments... arguments) { Tensor{arguments...}; };

template <class Tensor, class... Arguments>
constexpr bool is_implied_by =
    requires(void (*take)(Tensor), Arguments... arguments) { take({arguments...}); };

template <class Tensor>
constexpr bool takes_nested_braces =
    requires { Tensor{{2, 3}}; } || requires { Tensor{{1}, {2}, {3}}; };

template <class Size>
constexpr bool is_a_size = requires(Size size, double* data) { sd::vector_view(data, size); } ||
                           requires(Size size) { sd::SparseVector<int>::from_coo(size, {0}, {1}); };

template <class Values>
constexpr bool gives_real_entries =
    requires(Values values) { sd::SparseVector<double>::from_coo(1, {0}, values); };

enum ExtentConstant : std::uint8_t { three_rows = 3 }; // NOLINT(cppcoreguidelines-use-enum-class)

static_assert(is_made_from<sd::Matrix<double>, ExtentConstant, std::size_t>);
static_assert(!is_made_from<sd::Matrix<double>, double, double>);
static_assert(!is_made_from<sd::Matrix<double>, double, double, double>);
static_assert(!is_made_from<sd::CsrMatrix<double>, int, sd::Float16>);
static_assert(!is_made_from<sd::CsrMatrix<double>, bool, bool>);
static_assert(!is_made_from<sd::SparseVector<double>, double>);
static_assert(!is_made_from<sd::cuda::Vector<double>, double>);
static_assert(!std::is_constructible_v<sd::Vector<double>, double>);
static_assert(!std::is_constructible_v<sd::Vector<double>, double, int>);
static_assert(!std::is_constructible_v<sd::Vector<double>, int, std::complex<double>>);
static_assert(!std::is_constructible_v<sd::Vector<double>, std::vector<std::complex<double>>>);
static_assert(!std::is_constructible_v<sd::Vector<double>, std::string>);
static_assert(!is_implied_by<sd::Matrix<double>, int, int>);
static_assert(!is_implied_by<sd::Matrix<double>, int, int, int>);
static_assert(is_implied_by<sd::Vector<double>, double, double>);
static_assert(takes_nested_braces<sd::Matrix<double>>);
static_assert(!takes_nested_braces<sd::DenseTensor<double, 3>>);
static_assert(is_a_size<unsigned> && !is_a_size<double>);
static_assert(gives_real_entries<std::vector<int>>);
static_assert(!gives_real_entries<std::vector<std::complex<double>>>);

std::string chosen_overload(const sd::Vector<double>& /*x*/) { return "vector"; }
std::string chosen_overload(const sd::Vector<int>& /*x*/) { return "integers"; }
std::string chosen_overload(const sd::CsrMatrix<double>& /*A*/) { return "matrix"; }
std::string chosen_overload(const sd::cuda::Vector<double>& /*x*/) { return "device"; }
std::string chosen_overload(double /*number*/) { return "number"; }

template <class T, class Value> void check_unfit(Value value, const char* text) {
  const std::vector<Value> values{value};
  test::check_throws<sd::LimitError>([&] { (void)sd::Vector<T>(values); }, {text});
  test::check_throws<sd::LimitError>([&] { (void)sd::Vector<T>(1, value); }, {text});
  test::check_throws<sd::LimitError>([&] { (void)sd::Matrix<T>(1, 1, value); }, {text});
  test::check_throws<sd::LimitError>([&] { sd::Vector<T>(1).fill(value); }, {"fill", text});
  test::check_throws<sd::LimitError>(
      [&] { (void)sd::CsrMatrix<T>::from_coo(1, 1, {0}, {0}, values); }, {"from_coo", text});
}

} // namespace

TEST_CASE("An expression picks the overload of its rank, kind of number and memory", "[tensor]") {
  const auto A = sd::CsrMatrix<double>::from_coo(2, 2, {0, 1}, {0, 1}, {2.0, 3.0});
  const sd::Vector<double> x{1, 2};
  CHECK(chosen_overload(A * x) == "vector");
  CHECK(chosen_overload(A * A) == "matrix");
  CHECK(chosen_overload(sd::vector_view(x.data(), 2)) == "vector");
  CHECK(chosen_overload(sd::optimize(A)) == "matrix");
  CHECK(chosen_overload(sd::lazy::sum(x)) == "number");
  CHECK(chosen_overload(sd::Vector<int>{1}) == "integers");
  CHECK(chosen_overload(sd::cuda::Vector<double>()) == "device");
}

TEST_CASE("An integer tensor refuses a value that it cannot hold", "[tensor]") {
  check_unfit<std::int8_t>(300, "i8 cannot hold the value 300");
  check_unfit<std::int32_t>(std::int64_t{5'000'000'000}, "5000000000");
  check_unfit<std::uint64_t>(-1, "-1");
  check_unfit<std::int64_t>(std::uint64_t{1} << 63U, "9223372036854775808");
  check_unfit<std::int32_t>(2.5, "2.5");
  check_unfit<std::int32_t>(0x1p31F, "2147483648");
  check_unfit<std::int64_t>(0x1p63, "9.223372036854776e+18");
  check_unfit<std::uint8_t>(sd::Float16(-1.0F), "-1");
  check_unfit<std::int32_t>(std::numeric_limits<double>::quiet_NaN(), "nan");
}

TEST_CASE("A value that fits converts", "[tensor]") {
  CHECK(test::copy_of(sd::Vector<std::int8_t>(std::vector{-128, 127})) ==
        std::vector<std::int8_t>{-128, 127});
  CHECK(sd::Vector<std::int64_t>(1, -0x1p63)[0] == std::numeric_limits<std::int64_t>::min());
  CHECK(sd::SparseVector<int>::from_coo(2, {1}, std::vector{4.0}).at(1) == 4);
  CHECK(sd::Vector<float>(1, 0.1)[0] == 0.1F);
  CHECK(sd::Vector<bool>(1, 256)[0]);
  CHECK(sd::Vector<std::complex<float>>(1, {1, 2})[0] == std::complex<float>(1, 2));
  CHECK(sd::Matrix<sd::Float16>(three_rows, 1, 0.5)(2, 0) == 0.5F);
}

TEST_CASE("A strided view or block is not read as a contiguous range", "[tensor]") {
  Eigen::MatrixXd M(2, 2);
  M << 1, 2, 3, 4;
  CHECK(test::copy_of(sd::Vector<double>(M.col(1))) == std::vector<double>{2, 4});
  test::check_throws<sd::StructureError>([&] { (void)sd::Vector<double>(M.row(0)); }, {"strided"});

  const auto entries = [&](std::int64_t first, std::int64_t stride) {
    return sd::SparseVector<double>::from_coo(2, {0, 1},
                                              sd::vector_view(M.data() + first, 2, stride));
  };
  CHECK(entries(0, 1).at(1) == 3);
  for (const std::int64_t stride : {2, 0, -1}) {
    test::check_throws<sd::StructureError>([&] { (void)entries(1, stride); }, {"strided"});
  }
}
