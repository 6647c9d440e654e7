// Views of Eigen's dense objects. Small whole numbers keep every sum exact, in any order.
#include "support/catch.hpp"

#include <spardial/eigen.hpp>

#include <complex>
#include <random>
#include <type_traits>
#include <utility>

namespace {

using ColumnMajor = Eigen::MatrixXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;

ColumnMajor dense_numbers(Eigen::Index rows, Eigen::Index cols, unsigned seed) {
  std::mt19937 random(seed);
  ColumnMajor matrix(rows, cols);
  for (Eigen::Index k = 0; k < matrix.size(); ++k) {
    matrix(k) = static_cast<double>(random() % 5) - 2;
  }
  return matrix;
}

Sparse sparse(Eigen::Index rows, Eigen::Index cols) {
  return dense_numbers(rows, cols, 1).sparseView();
}

ColumnMajor product(const Sparse& A, const ColumnMajor& B) { return A * B; }

/// A vector becomes a column, as in a view.
template <class E> ColumnMajor dense_elements(const E& dense) {
  constexpr bool is_vector = E::IsVectorAtCompileTime != 0;
  ColumnMajor elements(is_vector ? dense.size() : dense.rows(), is_vector ? 1 : dense.cols());
  for (Eigen::Index i = 0; i < elements.rows(); ++i) {
    for (Eigen::Index j = 0; j < elements.cols(); ++j) {
      if constexpr (is_vector) {
        elements(i, j) = dense(i);
      } else {
        elements(i, j) = dense(i, j);
      }
    }
  }
  return elements;
}

/// Checks `part` as an operand and as a destination. It shows some of `whole`.
void check_part(auto&& part, const auto& whole) {
  const ColumnMajor original = dense_elements(part);
  const double sum_of_others = whole.sum() - original.sum();
  const Sparse A = sparse(original.rows(), original.rows());
  CHECK(sd::view(part).data() == part.data());

  const auto result = sd::eval(sd::view(A) * sd::view(std::as_const(part)));
  CHECK(dense_elements(sd::as_eigen(result)) == product(A, original));

  sd::view(part) = sd::transpose(sd::view(A)) * result;
  const ColumnMajor written = product(A.transpose(), product(A, original));
  CHECK(dense_elements(part) == written);

  sd::view(part) += sd::view(A) * sd::view(part);
  CHECK(dense_elements(part) == written + product(A, written));
  CHECK(whole.sum() - dense_elements(part).sum() == sum_of_others);
}

template <class E> using DenseViewOf = decltype(sd::view(std::declval<E>()));

} // namespace

TEST_CASE("A dense view has Eigen's rank and constness", "[eigen]") {
  using Column = decltype(std::declval<RowMajor&>().col(0));
  using ConstRow = decltype(std::declval<const RowMajor&>().row(0));
  STATIC_REQUIRE(std::is_same_v<DenseViewOf<Eigen::VectorXd&>, sd::VectorView<double>>);
  STATIC_REQUIRE(
      std::is_same_v<DenseViewOf<const Eigen::RowVector3f&>, sd::VectorView<const float>>);
  STATIC_REQUIRE(std::is_same_v<DenseViewOf<Column>, sd::VectorView<double>>);
  STATIC_REQUIRE(std::is_same_v<DenseViewOf<ConstRow>, sd::VectorView<const double>>);
  STATIC_REQUIRE(std::is_same_v<DenseViewOf<RowMajor&>, sd::MatrixView<double>>);
  STATIC_REQUIRE(
      std::is_same_v<DenseViewOf<Eigen::Map<const RowMajor>>, sd::MatrixView<const double>>);
  STATIC_REQUIRE(
      std::is_same_v<DenseViewOf<Eigen::Ref<const RowMajor>&>, sd::MatrixView<const double>>);
  STATIC_REQUIRE(std::is_same_v<DenseViewOf<ColumnMajor&>, sd::TensorView<double, sd::ColMajor>>);
}

TEMPLATE_TEST_CASE("Dense matrices and their parts are operands and destinations", "[eigen]",
                   ColumnMajor, RowMajor) {
  TestType M = dense_numbers(11, 13, 2);
  SECTION("the matrix") { check_part(M, M); }
  SECTION("its transpose") { check_part(M.transpose(), M); }
  SECTION("its array") { check_part(M.array(), M); }
  SECTION("a block") { check_part(M.block(2, 3, 7, 5), M); }
  SECTION("a block of fixed size") { check_part(M.template block<4, 3>(1, 2), M); }
  SECTION("a column") { check_part(M.col(1), M); }
  SECTION("a row") { check_part(M.row(2), M); }
  SECTION("a segment of a row") { check_part(M.row(2).segment(3, 6), M); }
  SECTION("the diagonal") { check_part(M.diagonal(), M); }
  SECTION("a Ref") { check_part(Eigen::Ref<TestType>(M.block(2, 3, 7, 5)), M); }
  SECTION("a Map with two strides") {
    check_part(Eigen::Map<TestType, 0, Strides>(M.data() + 1, 4, 5, Strides(20, 3)), M);
  }
  SECTION("a Map that runs backwards") {
    using Step = Eigen::InnerStride<>;
    check_part(Eigen::Map<Eigen::VectorXd, 0, Step>(M.data() + 20, 7, Step(-2)), M);
  }
}

TEST_CASE("A temporary block is a destination", "[eigen]") {
  const Sparse A = sparse(11, 11);
  RowMajor M = dense_numbers(11, 3, 2);
  RowMajor expected = M;
  expected.col(1) = product(A, M.col(0));

  sd::view(M.col(1)) = sd::view(A) * sd::view(M.col(0));

  CHECK(M == expected);
}

TEST_CASE("Dense blocks are operands of sddmm", "[eigen]") {
  const Sparse S = sparse(7, 9);
  const RowMajor U = dense_numbers(11, 13, 2);
  const ColumnMajor V = dense_numbers(5, 9, 3);
  const ColumnMajor expected = ColumnMajor(S).cwiseProduct(U.block(1, 2, 7, 5).lazyProduct(V));

  const sd::CsrMatrix<double> P =
      sd::sddmm(sd::view(S), sd::view(U.block(1, 2, 7, 5)), sd::view(V.transpose()));

  CHECK(ColumnMajor(sd::as_eigen(P)) == expected);
}

TEST_CASE("A const Ref that holds a copy is viewed there", "[eigen]") {
  const Eigen::VectorXd x = dense_numbers(9, 1, 2);
  const Eigen::Ref<const Eigen::VectorXd> doubled(2 * x);
  CHECK(sd::view(doubled).data() == doubled.data());
  CHECK(sd::view(doubled)[3] == 2 * x[3]);
}

TEST_CASE("Arrays, fixed sizes and complex numbers have views", "[eigen]") {
  Eigen::Array<float, 2, 3> array = Eigen::Array<float, 2, 3>::Zero();
  sd::view(array)(1, 2) = 5;
  CHECK(array(1, 2) == 5);

  Eigen::VectorXcd z = Eigen::VectorXcd::Zero(3);
  sd::view(z)[1] = {1, 2};
  CHECK(z[1] == std::complex(1.0, 2.0));
}

TEST_CASE("An Eigen destination must fit, and is unchanged if it does not", "[eigen]") {
  const Sparse A = sparse(7, 9);
  const Eigen::VectorXd x = dense_numbers(9, 1, 2);
  Eigen::VectorXd y = Eigen::VectorXd::Ones(6);
  test::check_throws<sd::ShapeError>([&] { sd::view(y) = sd::view(A) * sd::view(x); }, {"6", "7"});
  CHECK(y == Eigen::VectorXd::Ones(6));
}
