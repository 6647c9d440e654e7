// Eigen's maps of tensors and views.
#include "support/catch.hpp"

#include <spardial/eigen.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace {

using ByRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using ByColumns = Eigen::SparseMatrix<double, Eigen::ColMajor>;
using WideCsr = sd::CsrMatrix<double, std::int64_t>;

template <class E> using MapOf = decltype(sd::as_eigen(std::declval<E>()));

template <class Matrix> Matrix example_matrix() {
  return Matrix::from_coo(3, 3, {0, 0, 1, 2, 2}, {0, 1, 2, 0, 2}, {1, 2, 3, 4, 5});
}

Eigen::MatrixXd example_elements() { return Eigen::MatrixXd{{1, 2, 0}, {0, 0, 3}, {4, 0, 5}}; }

} // namespace

TEST_CASE("A map has the tensor's order and constness", "[eigen]") {
  STATIC_REQUIRE(std::is_same_v<MapOf<sd::CsrMatrix<double>&>, Eigen::Map<ByRows>>);
  STATIC_REQUIRE(std::is_same_v<MapOf<const sd::CscMatrix<double>&>, Eigen::Map<const ByColumns>>);
  STATIC_REQUIRE(std::is_same_v<MapOf<const sd::CsrView<double>&>, Eigen::Map<ByRows>>);
  STATIC_REQUIRE(std::is_same_v<MapOf<sd::CsrView<const double>>, Eigen::Map<const ByRows>>);
  STATIC_REQUIRE(std::is_same_v<MapOf<sd::Vector<float>&>, Eigen::Map<Eigen::VectorXf>>);
  STATIC_REQUIRE(
      std::is_same_v<MapOf<const sd::ColMajorMatrix<double>&>, Eigen::Map<const Eigen::MatrixXd>>);
  STATIC_REQUIRE(MapOf<sd::Matrix<double>&>::IsRowMajor != 0);
}

TEMPLATE_TEST_CASE("Eigen computes with a sparse tensor's own arrays", "[eigen]",
                   sd::CsrMatrix<double>, sd::CscMatrix<double>, WideCsr) {
  auto A = example_matrix<TestType>();
  const sd::Vector<double> x{1, 2, 3};
  sd::Vector<double> y(3);
  auto map = sd::as_eigen(A);
  CHECK(map.outerIndexPtr() == A.offsets().data());
  CHECK(map.innerIndexPtr() == A.indices().data());
  CHECK(map.valuePtr() == A.values().data());
  CHECK(map.nonZeros() == 5);

  sd::as_eigen(y) = map * sd::as_eigen(x);
  CHECK(std::vector(y.begin(), y.end()) == std::vector{5.0, 9.0, 19.0});

  map.coeffRef(2, 0) = 7;
  CHECK(A.at(2, 0) == 7);
  CHECK(sd::view(sd::as_eigen(A)).values().data() == A.values().data());
}

TEST_CASE("A map of a sparse tensor converts to a SparseMatrix", "[eigen]") {
  const auto A = example_matrix<sd::CsrMatrix<double>>();
  const ByRows copy = sd::as_eigen(A);
  CHECK(Eigen::MatrixXd(copy) == example_elements());

  const sd::CsrMatrix<double> empty;
  const ByRows empty_copy = sd::as_eigen(empty);
  CHECK(empty_copy.size() == 0);
}

TEMPLATE_TEST_CASE("A map of a dense matrix has its elements", "[eigen]", sd::Matrix<double>,
                   sd::ColMajorMatrix<double>) {
  TestType M(2, 3);
  sd::as_eigen(M) = example_elements().topRows(2);
  CHECK(sd::as_eigen(M).data() == M.data());
  CHECK(M(0, 1) == 2);
  CHECK(M(1, 2) == 3);
}

TEST_CASE("A map of a dense view keeps its strides", "[eigen]") {
  std::vector<double> data{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  CHECK(sd::as_eigen(sd::vector_view(&data[1], 3, 4)) == Eigen::Vector3d(1, 5, 9));
  CHECK(sd::as_eigen(sd::vector_view(&data[5], 3, -1)) == Eigen::Vector3d(5, 4, 3));
  CHECK(sd::as_eigen(sd::matrix_view(data.data(), 2, 3, 1, 4)) ==
        Eigen::MatrixXd{{0, 4, 8}, {1, 5, 9}});

  Eigen::MatrixXd M = example_elements();
  CHECK(sd::as_eigen(sd::view(M.block(1, 0, 2, 3))) == M.block(1, 0, 2, 3));

  sd::as_eigen(sd::vector_view(data.data(), 2, 2)).setConstant(-1);
  CHECK(std::vector(data.begin(), data.begin() + 4) == std::vector{-1.0, 1.0, -1.0, 3.0});
}

TEST_CASE("Views of Eigen's sparse matrices map back to Eigen", "[eigen]") {
  const Eigen::MatrixXd dense = example_elements();
  ByRows A = dense.sparseView();
  if (GENERATE(false, true)) {
    A.reserve(std::vector{2, 2, 2});
  }
  CHECK(Eigen::MatrixXd(sd::as_eigen(sd::view(A))) == dense);
  CHECK(Eigen::MatrixXd(sd::as_eigen(sd::view(A.bottomRows(2)))) == dense.bottomRows(2));

  const auto left = sd::view(A.leftCols(2));
  CHECK(Eigen::MatrixXd(sd::as_eigen(left)) == dense.leftCols(2));
}

TEST_CASE("A view that Eigen would misread is refused", "[eigen]") {
  SECTION("a stride of 0") {
    const double one = 1;
    test::check_throws<sd::StructureError>([&] { (void)sd::as_eigen(sd::vector_view(&one, 3, 0)); },
                                           {"stride 0"});
  }
  SECTION("unsorted or repeated indices") {
    const std::vector offsets{0, 1, 3};
    const std::vector indices{0, 2, GENERATE(1, 2)};
    const std::vector values{1.0, 2.0, 3.0};
    const auto A = sd::csr_view(2, 3, offsets, indices, values);
    test::check_throws<sd::StructureError>([&] { (void)sd::as_eigen(A); }, {"row 1", "unsorted"});
  }
  SECTION("shifted indices") {
    const ByRows A = example_elements().sparseView();
    const auto right = sd::view(A.rightCols(2));
    test::check_throws<sd::StructureError>([&] { (void)sd::as_eigen(right); }, {"count from 1"});
  }
}
