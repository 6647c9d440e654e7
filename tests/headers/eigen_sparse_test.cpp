// Views of Eigen's sparse matrices. Small whole numbers keep every sum exact, in any order.
#include "support/catch.hpp"

#include <spardial/eigen.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <random>
#include <type_traits>
#include <utility>
#include <vector>

namespace {

using Elements = Eigen::MatrixXd;
using ByRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using ByColumns = Eigen::SparseMatrix<double, Eigen::ColMajor>;
using WideByRows = Eigen::SparseMatrix<double, Eigen::RowMajor, std::int64_t>;
using WideByColumns = Eigen::SparseMatrix<double, Eigen::ColMajor, long long>;

Elements whole_numbers(Eigen::Index rows, Eigen::Index cols, unsigned seed,
                       unsigned percent = 100) {
  std::mt19937 random(seed);
  Elements matrix(rows, cols);
  for (Eigen::Index k = 0; k < matrix.size(); ++k) {
    matrix(k) = random() % 100 < percent ? static_cast<double>(random() % 9) - 4 : 0;
  }
  return matrix;
}

/// 19 x 23, with an empty row and an empty column.
Elements sample() {
  Elements matrix = whole_numbers(19, 23, 1, 45);
  matrix.row(5).setZero();
  matrix.col(7).setZero();
  return matrix;
}

Elements matrix_elements(const auto& matrix) {
  Elements elements(matrix.rows(), matrix.cols());
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    for (Eigen::Index j = 0; j < matrix.cols(); ++j) {
      elements(i, j) = matrix.at(i, j);
    }
  }
  return elements;
}

bool same(const Elements& actual, const Elements& expected) {
  return actual.rows() == expected.rows() && actual.cols() == expected.cols() && actual == expected;
}

template <class Sparse> Sparse compressed(const Elements& dense) { return dense.sparseView(); }

/// With `room` spare places in each segment; without, Eigen makes room as it goes.
template <class Sparse> void insert_all(const Elements& dense, std::optional<int> room, Sparse& A) {
  A.resize(dense.rows(), dense.cols());
  if (room) {
    A.reserve(std::vector<int>(static_cast<std::size_t>(A.outerSize()),
                               static_cast<int>(A.innerSize()) + *room));
  }
  for (Eigen::Index i = 0; i < dense.rows(); ++i) {
    for (Eigen::Index j = 0; j < dense.cols(); ++j) {
      if (dense(i, j) != 0) {
        A.insert(i, j) = dense(i, j);
      }
    }
  }
}

/// Operands for a matrix, and Eigen's answers.
struct Reference {
  explicit Reference(const Elements& dense)
      : x(whole_numbers(dense.cols(), 1, 2)), z(whole_numbers(dense.rows(), 1, 3)),
        U(whole_numbers(dense.rows(), 5, 4)), V(whole_numbers(dense.cols(), 5, 5)),
        term(compressed<ByRows>(whole_numbers(dense.rows(), dense.cols(), 6, 30))) {
    const auto A = compressed<ByRows>(dense);
    spmv = A * x;
    transposed_spmv = A.transpose() * z;
    spmm = A * V;
    sddmm = dense.cwiseProduct(U.lazyProduct(V.transpose()));
    sum = A + term;
    entries = A.nonZeros();
  }

  Eigen::VectorXd x, z;
  Elements U, V;
  ByRows term;
  Elements spmv, transposed_spmv, spmm, sddmm;
  ByRows sum;
  Eigen::Index entries = 0;
};

/// Checks that `A` acts as `expected` in every operation, and lies in the arrays of `owner`.
void check_view(const auto& A, const Elements& expected, const auto& owner) {
  const Reference eigen(expected);
  CHECK(A.values().data() == owner.valuePtr());
  CHECK(A.indices().data() == owner.innerIndexPtr());
  CHECK(A.nnz() == eigen.entries);
  CHECK(std::is_sorted(A.offsets().begin(), A.offsets().end()));
  REQUIRE(same(matrix_elements(A), expected));

  Eigen::VectorXd y = Eigen::VectorXd::Ones(expected.rows());
  sd::view(y) = A * sd::view(eigen.x);
  CHECK(same(y, eigen.spmv));

  y.setOnes(expected.cols());
  sd::view(y) = sd::transpose(A) * sd::view(eigen.z);
  CHECK(same(y, eigen.transposed_spmv));

  const sd::Matrix<double> C = A * sd::view(eigen.V);
  CHECK(same(matrix_elements(C), eigen.spmm));

  const auto P = sd::eval(sd::sddmm(A, sd::view(eigen.U), sd::view(eigen.V)));
  CHECK(P.nnz() == eigen.entries);
  CHECK(same(matrix_elements(P), eigen.sddmm));

  const sd::CsrMatrix<double> sum = A + sd::view(eigen.term);
  CHECK(same(matrix_elements(sum), Elements(eigen.sum)));
  CHECK(std::equal(sum.indices().begin(), sum.indices().end(), eigen.sum.innerIndexPtr(),
                   eigen.sum.innerIndexPtr() + eigen.sum.nonZeros()));
}

template <class Sparse> void reverse_segments(Sparse& A) {
  for (Eigen::Index segment = 0; segment < A.outerSize(); ++segment) {
    const auto first = A.outerIndexPtr()[segment];
    const auto last = A.outerIndexPtr()[segment + 1];
    std::reverse(A.innerIndexPtr() + first, A.innerIndexPtr() + last);
    std::reverse(A.valuePtr() + first, A.valuePtr() + last);
  }
}

template <class Sparse> auto map_of(Sparse& A) {
  return Eigen::Map<Sparse>(A.rows(), A.cols(), A.nonZeros(), A.outerIndexPtr(), A.innerIndexPtr(),
                            A.valuePtr(), A.innerNonZeroPtr());
}

template <class E> using ViewOf = decltype(sd::view(std::declval<E>()));

template <class E>
constexpr bool is_writable =
    !std::is_const_v<typename decltype(std::declval<ViewOf<E>>().values())::element_type>;

} // namespace

TEST_CASE("A sparse view has Eigen's order, index type and constness", "[eigen]") {
  STATIC_REQUIRE(std::is_same_v<ViewOf<ByRows&>, sd::CsrView<double>>);
  STATIC_REQUIRE(std::is_same_v<ViewOf<const ByColumns&>, sd::CscView<const double>>);
  STATIC_REQUIRE(std::is_same_v<ViewOf<WideByRows&>, sd::CsrView<double, std::int64_t>>);
  STATIC_REQUIRE(std::is_same_v<ViewOf<Eigen::Transpose<ByRows>>, sd::CscView<double>>);
  STATIC_REQUIRE(is_writable<Eigen::Map<ByRows>>);
  STATIC_REQUIRE(is_writable<Eigen::Ref<ByRows>>);
  STATIC_REQUIRE(is_writable<Eigen::Block<ByRows>>);
  STATIC_REQUIRE_FALSE(is_writable<Eigen::Map<const ByRows>>);
  STATIC_REQUIRE_FALSE(is_writable<Eigen::Ref<const ByRows>&>);
  STATIC_REQUIRE_FALSE(is_writable<Eigen::Block<const ByRows>>);
  STATIC_REQUIRE_FALSE(is_writable<Eigen::Transpose<const ByRows>>);
}

TEMPLATE_TEST_CASE("A view of a SparseMatrix acts as the matrix", "[eigen]", ByRows, ByColumns,
                   WideByRows, WideByColumns) {
  const Elements dense = sample();
  const auto A = compressed<TestType>(dense);
  CHECK(sd::view(A).offsets().data() == A.outerIndexPtr());
  check_view(sd::view(A), dense, A);
  check_view(sd::view(A, sd::unchecked), dense, A);
  check_view(sd::view(A.transpose()), dense.transpose(), A);
}

TEMPLATE_TEST_CASE("Empty Eigen matrices have views", "[eigen]", ByRows, ByColumns) {
  const int rows = GENERATE(0, 3);
  const int cols = GENERATE(0, 3);
  CAPTURE(rows, cols);
  TestType A(rows, cols);
  check_view(sd::view(A), Elements::Zero(rows, cols), A);
  check_view(sd::view(map_of(A)), Elements::Zero(rows, cols), A);
}

TEMPLATE_TEST_CASE("An uncompressed matrix is viewed where it lies", "[eigen]", ByRows, ByColumns,
                   WideByRows) {
  const bool reserves = GENERATE(true, false);
  CAPTURE(reserves);
  const Elements dense = sample();
  TestType A;
  insert_all(dense, reserves ? std::optional(2) : std::nullopt, A);
  REQUIRE_FALSE(A.isCompressed());

  check_view(sd::view(A), dense, A);
  check_view(sd::view(A.transpose()), dense.transpose(), A);
  check_view(sd::view(map_of(A)), dense, A);
  CHECK_FALSE(A.isCompressed());
}

TEMPLATE_TEST_CASE("A SparseMatrix may be unsorted", "[eigen]", ByRows, ByColumns) {
  const Elements dense = sample();
  auto A = compressed<TestType>(dense);
  reverse_segments(A);
  check_view(sd::view(A), dense, A);
  check_view(sd::view(map_of(A)), dense, A);
  check_view(sd::view(A.block(2, 3, 11, 13)), dense.block(2, 3, 11, 13), A);
}

TEMPLATE_TEST_CASE("Maps and Refs show the arrays that they point to", "[eigen]", ByRows,
                   ByColumns) {
  const Elements dense = sample();
  auto A = compressed<TestType>(dense);
  check_view(sd::view(map_of(A)), dense, A);
  check_view(sd::view(map_of(std::as_const(A)), sd::unchecked), dense, A);
  check_view(sd::view(map_of(A).transpose()), dense.transpose(), A);
  check_view(sd::view(Eigen::Ref<TestType>(A)), dense, A);

  const Eigen::Ref<const TestType> panel(A.innerVectors(4, 9));
  check_view(sd::view(panel),
             TestType::IsRowMajor ? dense.block(4, 0, 9, 23) : dense.block(0, 4, 19, 9), A);

  const Eigen::Ref<const TestType> with_own_copy(A.transpose());
  check_view(sd::view(with_own_copy), dense.transpose(), with_own_copy);
}

TEMPLATE_TEST_CASE("A view of a block shows just the block", "[eigen]", ByRows, ByColumns) {
  const bool is_compressed = GENERATE(true, false);
  CAPTURE(is_compressed);
  const Elements dense = sample();
  TestType A;
  insert_all(dense, 2, A);
  if (is_compressed) {
    A.makeCompressed();
  }

  SECTION("whole rows or columns") {
    check_view(sd::view(A.middleRows(3, 9)), dense.middleRows(3, 9), A);
    check_view(sd::view(A.middleCols(4, 11)), dense.middleCols(4, 11), A);
    check_view(sd::view(A.row(8)), dense.row(8), A);
    check_view(sd::view(A.col(9)), dense.col(9), A);
    CHECK(sd::view(A.innerVectors(3, 9)).offsets().data() == A.outerIndexPtr() + 3);
  }
  SECTION("any rectangle") {
    const auto [i, j, rows, cols] = GENERATE(table<int, int, int, int>({{2, 3, 11, 13},
                                                                        {0, 0, 7, 9},
                                                                        {12, 14, 7, 9},
                                                                        {0, 0, 19, 23},
                                                                        {4, 6, 0, 5},
                                                                        {4, 6, 5, 0},
                                                                        {19, 23, 0, 0}}));
    const Elements expected = dense.block(i, j, rows, cols);
    CAPTURE(expected);
    check_view(sd::view(A.block(i, j, rows, cols)), expected, A);
    check_view(sd::view(A.block(i, j, rows, cols), sd::unchecked), expected, A);
    check_view(sd::view(map_of(A).block(i, j, rows, cols)), expected, A);
  }
  SECTION("nested in blocks and transposes") {
    check_view(sd::view(A.block(2, 3, 15, 17).block(1, 4, 9, 8)), dense.block(3, 7, 9, 8), A);
    check_view(sd::view(A.transpose().block(3, 2, 13, 11).transpose()), dense.block(2, 3, 11, 13),
               A);
    check_view(sd::view(A.row(8).segment(2, 15)), dense.block(8, 2, 1, 15), A);
  }
}

TEST_CASE("Copies and expressions keep a block's windows alive", "[eigen]") {
  const Elements dense = sample();
  const auto A = compressed<ByRows>(dense);
  std::optional original(sd::view(A.block(2, 3, 11, 13)));
  const auto copy = *original;
  original.reset();
  check_view(copy, dense.block(2, 3, 11, 13), A);

  const auto doubled = 2.0 * sd::view(A.block(2, 3, 11, 13));
  CHECK(same(matrix_elements(sd::eval(doubled)), 2 * dense.block(2, 3, 11, 13)));

  const auto negated = [&] {
    const auto named = sd::view(A.block(2, 3, 11, 13));
    return -named;
  }();
  CHECK(same(matrix_elements(sd::eval(negated)), -dense.block(2, 3, 11, 13)));

  const sd::CsrView<const double> plain = sd::view(A.block(2, 3, 11, 13));
  check_view(plain, dense.block(2, 3, 11, 13), A);
  static_assert(
      !std::is_move_assignable_v<decltype(sd::view(std::declval<ByRows&>().leftCols(1)))>);
}

TEST_CASE("Assignment to a sparse view writes Eigen's values, and only those shown", "[eigen]") {
  Elements dense = sample();
  auto A = compressed<ByRows>(dense);

  sd::view(A) *= 2.0;
  dense *= 2;
  CHECK(same(Elements(A), dense));

  auto block = sd::view(A.block(2, 3, 11, 13));
  block = 3.0 * block;
  dense.block(2, 3, 11, 13) *= 3;
  CHECK(same(Elements(A), dense));

  auto negated = compressed<ByRows>(-dense);
  block.assign(sd::view(negated.block(2, 3, 11, 13)));
  dense.block(2, 3, 11, 13) *= -1;
  CHECK(same(Elements(A), dense));
  check_view(block, dense.block(2, 3, 11, 13), A);
}

TEST_CASE("A block whose entries lie among others is refused", "[eigen]") {
  const std::vector offsets{0, 1, 4};
  const std::vector indices{0, 0, 2, 1};
  const std::vector values{1.0, 2.0, 3.0, 4.0};
  const Eigen::Map<const ByRows> A(2, 3, 4, offsets.data(), indices.data(), values.data());
  test::check_throws<sd::StructureError>([&] { (void)sd::view(A.leftCols(2)); },
                                         {"row 1", "unsorted"});
  CHECK(sd::view(A.rightCols(2)).nnz() == 2);
}

TEST_CASE("The arrays of a Map are checked", "[eigen]") {
  std::vector offsets{0, 2, 3, 5};
  std::vector indices{0, 1, 2, 0, 2};
  const std::vector values{1.0, 2.0, 3.0, 4.0, 5.0};
  const Eigen::Map<const ByRows> A(3, 3, 5, offsets.data(), indices.data(), values.data());

  SECTION("an index out of range") {
    indices[2] = 7;
    test::check_throws<sd::StructureError>([&] { (void)sd::view(A); }, {"7"});
    test::check_throws<sd::StructureError>([&] { (void)sd::view(A.leftCols(2)); }, {"7"});
    CHECK_NOTHROW(sd::view(A, sd::unchecked));
  }
  SECTION("offsets that decrease") {
    offsets[2] = 1;
    test::check_throws<sd::StructureError>([&] { (void)sd::view(A); });
  }
  SECTION("offsets beyond the entries") {
    offsets[3] = 900;
    test::check_throws<sd::StructureError>([&] { (void)sd::view(A); }, {"900", "5 entries"});
  }
  SECTION("a block's offsets beyond the entries") {
    offsets[1] = 900;
    test::check_throws<sd::StructureError>([&] { (void)sd::view(A.topRows(1)); }, {"900"});
  }
  SECTION("null arrays") {
    const Eigen::Map<const ByRows> no_offsets(3, 3, 5, nullptr, indices.data(), values.data());
    const Eigen::Map<const ByRows> no_values(3, 3, 5, offsets.data(), indices.data(), nullptr);
    test::check_throws<sd::StructureError>([&] { (void)sd::view(no_offsets); }, {"null"});
    test::check_throws<sd::StructureError>([&] { (void)sd::view(no_values); }, {"null"});
  }
}
