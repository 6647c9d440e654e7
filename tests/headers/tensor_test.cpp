// Tensors and views as containers. Nothing here needs a kernel.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <array>
#include <span>
#include <type_traits>
#include <utility>

using test::column;
using test::copy_of;
using test::elements_of;
using test::entries_of;
using test::make;

namespace {

using Ints = std::vector<int>;
using Doubles = std::vector<double>;

const test::Grid example = test::sparse({{1, 2, 0, 0}, {0, 0, 0, 0}, {0, 3, 0, 4}, {0, 0, 5, 0}});

template <class Tensor>
void check_level(const Tensor& tensor, int level, const Ints& offsets, const Ints& indices) {
  CAPTURE(level);
  CHECK(copy_of(tensor.offsets(level)) == offsets);
  CHECK(copy_of(tensor.indices(level)) == indices);
}

} // namespace

TEST_CASE("A dense tensor starts as zeros, a value or a list, aligned to 64 bytes", "[tensor]") {
  CHECK(copy_of(sd::Vector<double>(3)) == Doubles{0, 0, 0});
  CHECK(copy_of(sd::Vector<double>(2, 1.5)) == Doubles{1.5, 1.5});
  CHECK(copy_of(sd::Vector<double>{2, 1.5}) == Doubles{2, 1.5});
  CHECK(copy_of(sd::Matrix<double>(1, 2, 7)) == Doubles{7, 7});
  const sd::DenseTensor<float, 3> cube(2, 3, 4);
  CHECK(copy_of(cube) == std::vector<float>(24));
  CHECK(reinterpret_cast<std::uintptr_t>(cube.data()) % 64 == 0);
}

TEST_CASE("A dense tensor's elements lie in the order of its levels", "[tensor]") {
  sd::Matrix<double> by_rows(2, 3);
  sd::ColMajorMatrix<double> by_cols(2, 3);
  sd::DenseTensor<double, 3> cube(2, 3, 4);
  CHECK(&by_rows(1, 1) - by_rows.data() == 4);
  CHECK(&by_cols(1, 1) - by_cols.data() == 3);
  CHECK(&cube(1, 1, 2) - cube.data() == 18);
  CHECK(by_cols.stride(1) == 2);
  CHECK(cube.extent(1) == 3);
}

TEST_CASE("from_coo sorts entries, sums duplicates and keeps zeros", "[tensor]") {
  const std::vector<std::uint64_t> rows{2, 0, 2, 0, 0};
  const std::array cols{1, 3, 1, 0, 3};
  const std::vector<float> values{1, 2, 4, 8, -2};
  const auto A = sd::CsrMatrix<double>::from_coo(3, 4, rows, cols, values);
  CHECK(A.nnz() == 3);
  check_level(A, 1, {0, 2, 2, 3}, {0, 3, 1});
  CHECK(copy_of(A.values()) == Doubles{8, 0, 5});
  CHECK(A.at(2, 1) == 5);
  CHECK(A.at(1, 1) == 0);
}

TEST_CASE("Each format lays out the arrays that its levels describe", "[tensor]") {
  const auto csc = make<sd::CscMatrix<double>>(example);
  check_level(csc, 1, {0, 1, 3, 4, 5}, {0, 0, 2, 3, 2});
  CHECK(copy_of(csc.values()) == Doubles{1, 2, 3, 5, 4});

  const auto coo = make<sd::CooMatrix<double>>(example);
  check_level(coo, 0, {}, {0, 0, 2, 2, 3});
  check_level(coo, 1, {}, {0, 1, 1, 3, 2});

  const auto dcsr = make<sd::DcsrMatrix<double>>(example);
  check_level(dcsr, 0, {0, 3}, {0, 2, 3});
  check_level(dcsr, 1, {0, 2, 4, 5}, {0, 1, 1, 3, 2});

  const auto bsr = make<sd::BsrMatrix<double, 2, 2>>(example);
  check_level(bsr, 1, {0, 1, 3}, {0, 0, 1});
  CHECK(copy_of(bsr.values()) == Doubles{1, 2, 0, 0, 0, 3, 0, 0, 0, 4, 5, 0});
  CHECK(bsr.nnz() == 12);

  const auto bsc = make<sd::BscMatrix<double, 2, 2>>(example);
  check_level(bsc, 1, {0, 2, 3}, {0, 1, 1});
  CHECK(copy_of(bsc.values()) == copy_of(bsr.values()));

  const auto two_of_four = make<sd::TwoOfFourMatrix<double>>(example);
  check_level(two_of_four, 2, {}, {0, 1, 0, 1, 1, 3, 0, 2});
  CHECK(copy_of(two_of_four.values()) == Doubles{1, 2, 0, 0, 3, 4, 0, 5});

  check_level(sd::SparseVector<double>::from_coo(9, {7, 2}, {1, 2}), 0, {}, {2, 7});

  const auto csf =
      sd::CsfTensor<double, 3>::from_coo({4, 4, 4}, {{{3, 0, 0}, {1, 2, 2}, {0, 3, 1}}}, {1, 2, 3});
  check_level(csf, 0, {0, 2}, {0, 3});
  check_level(csf, 1, {0, 1, 2}, {2, 1});
  check_level(csf, 2, {0, 2, 3}, {1, 3, 0});
  CHECK(copy_of(csf.values()) == Doubles{3, 2, 1});
}

TEMPLATE_TEST_CASE("A copy has its own arrays, and a move takes them", "[tensor]",
                   sd::Matrix<double>, sd::CsrMatrix<double>, (sd::CooMatrix<float, std::uint64_t>),
                   sd::DcsrMatrix<int>, (sd::BsrMatrix<double, 2, 2>), sd::TwoOfFourMatrix<float>) {
  static_assert(std::is_nothrow_move_constructible_v<TestType>);
  static_assert(std::is_nothrow_move_assignable_v<TestType>);
  auto original = make<TestType>(example);
  const auto* const arrays = original.values().data();

  TestType copy;
  CHECK(copy.rows() == 0);
  CHECK(TestType(copy).values().empty());
  copy = original;
  CHECK(entries_of(copy) == entries_of(original));
  copy.fill(9);

  copy = std::move(original);
  CHECK(copy.values().data() == arrays);
  const TestType& itself = copy;
  copy = itself;
  const TestType moved = std::move(copy);
  CHECK(moved.values().data() == arrays);
  CHECK(elements_of(moved) == test::filled(example));
}

TEST_CASE("A dense view follows any strides and copies nothing", "[view]") {
  Doubles data{1, 2, 3, 4, 5, 6};
  CHECK(elements_of(sd::vector_view(data.data(), 3, 2)) == column({1, 3, 5}));
  CHECK(elements_of(sd::vector_view(&data[5], 3, -1)) == column({6, 5, 4}));
  CHECK(elements_of(sd::vector_view(data.data(), 2, 0)) == column({1, 1}));
  CHECK(elements_of(sd::matrix_view(data.data(), 2, 3)) == test::sparse({{1, 2, 3}, {4, 5, 6}}));
  const auto by_cols = sd::matrix_view(data.data(), 2, 2, 1, 3);
  const sd::MatrixView<const double> read_only = by_cols;
  by_cols(0, 1) = 9;
  CHECK(data[3] == 9);
  CHECK(elements_of(read_only) == test::sparse({{1, 9}, {2, 5}}));
}

TEST_CASE("A sparse view takes its types from the caller's arrays, and shares them", "[view]") {
  const std::vector<std::uint64_t> offsets{0, 1, 4};
  const Ints indices{1, 2, 0, 2};
  const Ints rows{0, 1, 1, 1};
  Doubles values{1, 2, 3, 4};
  const test::Grid expected = test::filled(test::sparse({{0, 1, 0}, {3, 0, 6}}));

  auto csr = sd::csr_view(2, 3, offsets, indices, values);
  static_assert(std::is_same_v<decltype(csr), sd::CsrView<double, int, std::uint64_t>>);
  CHECK(csr.values().data() == values.data());
  CHECK(csr.indices().data() == indices.data());
  CHECK(elements_of(csr) == expected);

  auto csc = sd::csc_view(3, 2, offsets.data(), indices.data(), std::as_const(values).data());
  static_assert(std::is_same_v<decltype(csc), sd::CscView<const double, int, std::uint64_t>>);
  CHECK(elements_of(csc) == test::transposed(expected));
  CHECK(elements_of(sd::coo_view(2, 3, rows, indices, std::span(values))) == expected);
}

TEST_CASE("Extents and indices may be of any integer type, in braces or not", "[tensor]") {
  const std::size_t two = 2;
  const std::vector<int> indices{0, 1};
  CHECK(sd::Matrix<double>{two, two}.size() == 4);
  CHECK(sd::DenseTensor<double, 3>({2, 3, 4}).size() == 24);
  CHECK(sd::Vector<double>(indices)[1] == 1);
  CHECK(sd::SparseVector<double>(5).size() == 5);
  const auto T = sd::CooTensor<double, 3>::from_coo({two, two, two}, {indices, indices, indices},
                                                    std::vector{4, 5});
  CHECK(T.at(1, 1, 1) == 5);
}
