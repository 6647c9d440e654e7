#include "io/files.hpp"

#include <bit>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <random>

using test::mtx;

namespace {

using Csr = sd::CsrMatrix<double>;
using Complex = std::complex<double>;
using Symmetry = sd::MatrixMarketSymmetry;

template <class M> std::string text_of(const M& matrix, sd::MatrixMarketOptions options = {}) {
  const test::ScratchFolder folder;
  sd::write_matrix_market(folder / "a.mtx", matrix, options);
  return test::contents(folder / "a.mtx");
}

template <class T> auto square(const std::array<T, 4>& elements) {
  return sd::matrix_view(elements.data(), 2, 2);
}

/// Random bits, so that every exponent occurs. A 16-bit NaN is replaced: its payload is lost.
template <class T> T any_value(std::mt19937_64& random) {
  if constexpr (sd::detail::is_complex_type<T>) {
    return {any_value<typename T::value_type>(random), any_value<typename T::value_type>(random)};
  } else {
    std::array<std::uint8_t, sizeof(T)> bytes{};
    for (std::uint8_t& byte : bytes) {
      byte = static_cast<std::uint8_t>(random());
    }
    const auto value = std::bit_cast<T>(bytes);
    return sizeof(T) == 2 && std::isnan(static_cast<double>(value)) ? T{} : value;
  }
}

} // namespace

TEST_CASE("Sparse tensors are written as coordinates, and dense ones as arrays", "[io]") {
  CHECK(text_of(Csr::from_coo(2, 3, {1, 0, 0}, {0, 2, 1}, {0.1, 1e100, 0.0})) ==
        mtx("coordinate real general", "2 3 3\n1 2 0\n1 3 1e+100\n2 1 0.1\n"));
  CHECK(text_of(sd::CscMatrix<int, std::uint64_t, int>::from_coo(2, 3, {0, 1}, {2, 0}, {5, -6})) ==
        mtx("coordinate integer general", "2 3 2\n2 1 -6\n1 3 5\n"));
  CHECK(text_of(square<float>({0.1F, 2, 3, 4})) ==
        mtx("array real general", "2 2\n0.1\n3\n2\n4\n"));
  CHECK(text_of(sd::Vector<Complex>{{1, -2}, {0, 0.5}}) ==
        mtx("array complex general", "2 1\n1 -2\n0 0.5\n"));
  CHECK(text_of(Csr()) == mtx("coordinate real general", "0 0 0\n"));
  CHECK(text_of(sd::Matrix<double>(0, 3)) == mtx("array real general", "0 3\n"));
}

TEST_CASE("Infinities, NaN and the sign of zero are written", "[io]") {
  using Limits = std::numeric_limits<double>;
  CHECK(text_of(sd::Vector<double>{-Limits::infinity(), Limits::quiet_NaN(), -0.0}) ==
        mtx("array real general", "3 1\n-inf\nnan\n-0\n"));
  CHECK(text_of(sd::Vector<double>{std::bit_cast<double>(0xFFF0'0000'0000'07A2U)}) ==
        mtx("array real general", "1 1\n-nan(0x7a2)\n"));
}

TEMPLATE_TEST_CASE("What is written reads back with the same bits", "[io]", float, double,
                   std::complex<float>, sd::Float16, sd::BFloat16, std::int8_t, std::int64_t,
                   std::uint64_t) {
  const unsigned seed = GENERATE(1U, 2U);
  CAPTURE(seed);
  std::mt19937_64 random(seed);
  sd::Matrix<TestType> dense(150, 70);
  std::vector<int> rows;
  std::vector<int> cols;
  for (int k = 0; k < dense.size(); ++k) {
    dense.data()[k] = any_value<TestType>(random);
    rows.push_back(k / 7);
    cols.push_back(k % 7 * 11);
  }
  const auto sparse = sd::CsrMatrix<TestType>::from_coo(1500, 70, rows, cols, dense.values());
  const auto same_bits = [](auto a, auto b) {
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size_bytes()) == 0;
  };

  const auto dense_again = test::read_text<sd::Matrix<TestType>>(text_of(dense));
  const auto sparse_again = test::read_text<sd::CsrMatrix<TestType>>(text_of(sparse));

  CHECK(same_bits(dense_again.values(), dense.values()));
  CHECK(same_bits(sparse_again.values(), sparse.values()));
  CHECK(same_bits(sparse_again.indices(), sparse.indices()));
  CHECK(same_bits(sparse_again.offsets(), sparse.offsets()));
}

TEMPLATE_TEST_CASE("Any sparse format is read and written", "[io]", sd::Coo<2>, sd::Csf<2>,
                   (sd::Bsr<2, 2>), sd::TwoOfFour<>) {
  const auto A = test::read_text<sd::Tensor<float, TestType>>(
      mtx("coordinate real symmetric", "4 4 2\n4 1 5\n2 2 6\n"));
  const auto B = test::read_text<sd::Matrix<int>>(text_of(A, {.symmetry = Symmetry::symmetric}));
  CHECK(test::rows_of(B) ==
        test::Rows<int>{{0, 0, 0, 5}, {0, 6, 0, 0}, {0, 0, 0, 0}, {5, 0, 0, 0}});
}

TEST_CASE("A sparse vector is written as one column, and bool as integers", "[io]") {
  const auto x =
      test::read_text<sd::Tensor<bool, sd::Csf<1>>>(mtx("array real general", "1 3\n0\n1\n1\n"));
  CHECK(text_of(x) == mtx("coordinate integer general", "3 1 2\n2 1 1\n3 1 1\n"));
}

TEST_CASE("A strided view is written by its elements", "[io]") {
  const std::array data{1, 2, 3, 4, 5, 6, 7, 8};
  CHECK(text_of(sd::vector_view(&data[7], 3, -3)) ==
        mtx("array integer general", "3 1\n8\n5\n2\n"));
  CHECK(text_of(sd::matrix_view(&data[1], 2, 2, 4, 2)) ==
        mtx("array integer general", "2 2\n2\n6\n4\n8\n"));
}

TEST_CASE("A view with unsorted and repeated indices is written as the clean matrix", "[io]") {
  const std::array offsets{0, 3, 4};
  const std::array indices{1, 0, 1, 0};
  const std::array values{1.0, 5.0, 2.0, 3.0};
  const auto by_rows = sd::csr_view(2, 2, offsets, indices, values);
  CHECK(text_of(by_rows) == mtx("coordinate real general", "2 2 3\n1 1 5\n1 2 3\n2 1 3\n"));
  CHECK(text_of(by_rows, {.symmetry = Symmetry::symmetric}) ==
        mtx("coordinate real symmetric", "2 2 2\n1 1 5\n2 1 3\n"));
  CHECK(text_of(sd::csc_view(4, 2, offsets, indices, values)) ==
        mtx("coordinate real general", "4 2 3\n1 1 5\n2 1 3\n1 2 3\n"));
}

TEST_CASE("A windowed view is written without the entries outside its window", "[io]") {
  const std::array offsets{1, 4, 6};
  const std::array counts{2, 1};
  const std::array indices{-1, 10, 12, -1, 11, -1};
  const std::array values{9.0, 1.0, 2.0, 9.0, 3.0, 9.0};
  sd::detail::RankedDescriptor<2> window;
  window.head.values = const_cast<double*>(values.data());
  window.head.size = 3;
  window.head.layout.windowed = true;
  window.head.layout.unordered = GENERATE(false, true);
  window.axes[0].extent = 2;
  window.axes[1] = {.extent = 3,
                    .offsets = offsets.data(),
                    .indices = indices.data(),
                    .counts = counts.data(),
                    .origin = 10};
  CHECK(text_of(sd::CsrView<const double>(window)) ==
        mtx("coordinate real general", "2 3 3\n1 1 1\n1 3 2\n2 2 3\n"));
}

TEST_CASE("With a symmetry, only the lower triangle is written", "[io]") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK(text_of(square<double>({1, nan, nan, 3}), {.symmetry = Symmetry::symmetric}) ==
        mtx("array real symmetric", "2 2\n1\nnan\n3\n"));
  CHECK(text_of(square<int>({1, 2, 2, 3}), {.symmetry = Symmetry::hermitian}) ==
        mtx("array integer symmetric", "2 2\n1\n2\n3\n"));
  CHECK(text_of(square<Complex>({1, Complex(2, -3), Complex(2, 3), 4}),
                {.symmetry = Symmetry::hermitian}) ==
        mtx("array complex hermitian", "2 2\n1 0\n2 3\n4 0\n"));
  CHECK(text_of(Csr::from_coo(3, 3, {0, 0, 1, 0}, {0, 1, 0, 2}, {0.0, -2.0, 2.0, 0.0}),
                {.symmetry = Symmetry::skew_symmetric}) ==
        mtx("coordinate real skew-symmetric", "3 3 1\n2 1 2\n"));
}

TEST_CASE("A pattern holds the stored entries, or a dense matrix's nonzeros", "[io]") {
  const auto A = Csr::from_coo(2, 2, {0, 1}, {1, 0}, {0.0, 7.0});
  CHECK(text_of(A, {.pattern = true}) == mtx("coordinate pattern general", "2 2 2\n1 2\n2 1\n"));
  CHECK(text_of(A, {.symmetry = Symmetry::symmetric, .pattern = true}) ==
        mtx("coordinate pattern symmetric", "2 2 1\n2 1\n"));
  CHECK(text_of(square<int>({0, 4, 0, 5}), {.pattern = true}) ==
        mtx("coordinate pattern general", "2 2 2\n1 2\n2 2\n"));
}

TEST_CASE("A symmetry that the matrix lacks is refused with the position", "[io]") {
  const auto check = [](const auto& matrix, sd::MatrixMarketOptions options, const char* cause) {
    test::check_throws<sd::StructureError>([&] { text_of(matrix, options); }, {"a.mtx", cause});
  };
  const auto upper = Csr::from_coo(3, 3, {0}, {2}, {4.0});
  check(upper, {Symmetry::symmetric}, "(0, 2) is 4, but (2, 0) is absent");
  check(upper, {Symmetry::symmetric, true}, "(0, 2)");
  check(upper, {Symmetry::skew_symmetric, true}, "pattern");
  check(square<int>({1, 0, 3, 4}), {Symmetry::symmetric, true}, "(1, 0) is 3, but (0, 1) is 0");
  check(square<int>({0, 2, -2, 4}), {Symmetry::skew_symmetric}, "(1, 1) is 4");
  const int lowest = std::numeric_limits<int>::min();
  check(square<int>({0, lowest, lowest, 0}), {Symmetry::skew_symmetric}, "(1, 0)");
  check(square<Complex>({0, Complex(2, 3), Complex(2, 3), 0}), {Symmetry::hermitian}, "2+3i");
  check(square<Complex>({Complex(0, 1), 0, 0, 0}), {Symmetry::hermitian}, "(0, 0)");
  test::check_throws<sd::ShapeError>([] { text_of(Csr(2, 3), {Symmetry::symmetric}); }, {"2 x 3"});
}

TEST_CASE("The host's locale changes neither what is written nor what is read", "[io]") {
  struct DecimalComma : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] char do_thousands_sep() const override { return '.'; }
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global({std::locale(), new DecimalComma});
  const std::string text = text_of(Csr::from_coo(1, 2000, {0}, {1233}, {1234.5}));
  const double value = test::read_text<Csr>(text).at(0, 1233);
  std::locale::global(before);
  CHECK(text == mtx("coordinate real general", "1 2000 1\n1 1234 1234.5\n"));
  CHECK(value == 1234.5);
}
