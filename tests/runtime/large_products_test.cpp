// Products too large for a dense reference: every way in which a row of a sparse product is sorted,
// and threads, panels and register tiles with something left over.
#include "support/catch.hpp"
#include "support/thread_limit.hpp"

#include <spardial/spardial.hpp>

#include <cstdint>
#include <map>
#include <random>
#include <utility>
#include <vector>

namespace {

using Entries = std::map<std::pair<std::int64_t, std::int64_t>, double>;

/// Row i has up to `i % longest` small whole numbers, among the `span` columns from a random one.
template <class Matrix>
Matrix banded(std::int64_t rows, std::int64_t cols, int longest, std::int64_t span, unsigned seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](std::int64_t bound) {
    return static_cast<std::int64_t>(random() % bound);
  };
  std::vector<std::int64_t> is;
  std::vector<std::int64_t> js;
  std::vector<double> values;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t first = below(cols - span + 1);
    for (int entry = 0; entry < row % longest; ++entry) {
      is.push_back(row);
      js.push_back(first + below(span));
      values.push_back(static_cast<double>(below(7) - 3));
    }
  }
  return Matrix::from_coo(rows, cols, is, js, values);
}

template <class Matrix, class Visit>
void for_row(const Matrix& matrix, std::int64_t row, Visit visit) {
  for (auto entry = matrix.offsets()[row]; entry < matrix.offsets()[row + 1]; ++entry) {
    visit(static_cast<std::int64_t>(matrix.indices()[entry]), matrix.values()[entry]);
  }
}

template <class Matrix> Entries plain_product(const Matrix& A, const Matrix& B) {
  Entries product;
  for (std::int64_t i = 0; i < A.rows(); ++i) {
    for_row(A, i, [&](std::int64_t j, double a) {
      for_row(B, j, [&](std::int64_t k, double b) { product[{i, k}] += a * b; });
    });
  }
  return product;
}

/// In order, too.
template <class Matrix> bool stores(const Matrix& matrix, const Entries& expected) {
  std::vector<Entries::value_type> stored;
  for (std::int64_t i = 0; i < matrix.rows(); ++i) {
    for_row(matrix, i,
            [&](std::int64_t k, double value) { stored.emplace_back(std::pair(i, k), value); });
  }
  return std::ranges::equal(stored, expected);
}

} // namespace

TEMPLATE_TEST_CASE("A sparse product is right whether its rows are narrow, wide or crowded",
                   "[kernels]", sd::CsrMatrix<double>,
                   (sd::CsrMatrix<float, std::uint32_t, std::int64_t>)) {
  const std::int64_t cols = GENERATE(70, 4097, 3'000'001);
  CAPTURE(cols);
  const test::ThreadLimit threads(3);
  const auto A = banded<TestType>(150, 400, 50, 400, 1);
  const auto B = banded<TestType>(400, cols, 60, cols, 2);
  const TestType C = A * B;
  CHECK(stores(C, plain_product(A, B)));
}

TEST_CASE("A masked product keeps the masked entries of the whole one", "[kernels]") {
  using Csr = sd::CsrMatrix<double>;
  const test::ThreadLimit threads(3);
  const auto A = banded<Csr>(2000, 300, 20, 100, 3);
  // Some rows of B are long enough to be searched for the shortest rows of the mask.
  const auto B = banded<Csr>(300, 900, 150, 400, 4);
  const auto M = banded<Csr>(2000, 900, 41, 600, 5);
  const Entries whole = plain_product(A, B);
  Entries kept;
  double total = 0;
  for (std::int64_t i = 0; i < M.rows(); ++i) {
    for_row(M, i, [&](std::int64_t k, double /*value*/) {
      if (const auto found = whole.find({i, k}); found != whole.end()) {
        total += kept.insert(*found).first->second;
      }
    });
  }
  REQUIRE(kept.size() > 1000);
  CHECK(stores(Csr(sd::mask(M, A * B)), kept));
  CHECK(sd::sum(sd::mask(M, A * B)) == total);
}

TEMPLATE_TEST_CASE("Dense products and reductions are right with rows and columns left over",
                   "[kernels]", float, double) {
  const int width = GENERATE(1, 15, 64, 83, 200);
  CAPTURE(width);
  const test::ThreadLimit threads(3);
  const sd::Matrix<TestType> X = banded<sd::CsrMatrix<TestType>>(403, 37, 30, 37, 6);
  const sd::Matrix<TestType> W = banded<sd::CsrMatrix<TestType>>(37, width, 90, width, 7);
  const sd::Vector<TestType> bias(width, 1);

  const sd::Matrix<TestType> Y = sd::relu(X * W + bias);
  const sd::Vector<TestType> sums = Y * bias;

  int wrong = 0;
  double total = 0;
  for (int i = 0; i < X.rows(); ++i) {
    double row = 0;
    for (int k = 0; k < width; ++k) {
      double element = 1;
      for (int j = 0; j < X.cols(); ++j) {
        element += X(i, j) * W(j, k);
      }
      element = std::max(element, 0.0);
      wrong += Y(i, k) == element ? 0 : 1;
      row += element;
    }
    wrong += sums[i] == row ? 0 : 1;
    total += row;
  }
  CHECK(wrong == 0);
  CHECK(sd::sum(Y) == total);
}
