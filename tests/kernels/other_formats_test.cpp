// Products with CSC, COO, DCSR, BSR and CSF operands, whose schedules share work in their own ways.
#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/mapped_array.hpp"
#include "support/reference.hpp"
#include "support/thread_limit.hpp"

#include <array>
#include <cstdint>
#include <random>
#include <vector>

namespace {

/// Every side is a multiple of every block. The first and last rows and columns are empty.
test::Grid with_empty_edges() {
  return test::filtered(test::random_grid(84, 126, 1, 30), [](auto i, auto j) {
    return i > 7 && i < 75 && i % 11 != 0 && j > 9 && j < 115;
  });
}

/// It ends where a page that faults begins.
template <class T> struct GuardedMatrix {
  explicit GuardedMatrix(const test::Grid& grid)
      : array(grid.rows() * grid.cols()),
        view(sd::matrix_view(array.data(), grid.rows(), grid.cols())) {
    view = test::make<sd::Matrix<T>>(grid);
  }

  test::MappedArray<T> array;
  sd::MatrixView<T> view;
};

/// Entries of a cube, each with its three coordinates.
struct Cube {
  static constexpr std::int64_t side = 40;

  explicit Cube(int count) {
    std::mt19937 random(count);
    for (int entry = 0; entry < count; ++entry) {
      for (std::vector<std::int64_t>& mode : coordinates) {
        mode.push_back(static_cast<std::int64_t>(2 + (random() % (side - 4))));
      }
      values.push_back(static_cast<double>(1 + (random() % 4)));
    }
  }

  [[nodiscard]] test::Grid mttkrp(int mode, const test::Grid& factor) const {
    return {side, factor.cols(), [&](auto i, auto r) {
              double sum = 0;
              for (std::size_t entry = 0; entry < values.size(); ++entry) {
                if (coordinates[mode][entry] == i) {
                  sum += values[entry] * factor(coordinates[(mode + 1) % 3][entry], r).value_or(0) *
                         factor(coordinates[(mode + 2) % 3][entry], r).value_or(0);
                }
              }
              return sum;
            }};
  }

  template <class Tensor> [[nodiscard]] Tensor tensor() const {
    return Tensor::from_coo({side, side, side}, coordinates, values);
  }

  std::array<std::vector<std::int64_t>, 3> coordinates;
  std::vector<double> values;
};

constexpr std::array mttkrp_subscripts{"ijk,jr,kr->ir", "ijk,ir,kr->jr", "ijk,ir,jr->kr"};

/// `compute` gives a dense tensor.
template <class Compute> void check_bits_on_threads(const Compute& compute) {
  const auto on = [&](int threads) {
    const test::ThreadLimit limit(threads);
    return test::copy_of(compute());
  };
  const auto serial = on(1);
  CHECK(std::ranges::equal(on(2), serial));
  CHECK(std::ranges::equal(on(3), serial));
}

} // namespace

TEMPLATE_TEST_CASE("products in other formats equal the dense ones", "[kernels]",
                   sd::CscMatrix<double>, (sd::Tensor<float, sd::Coo<2>>),
                   (sd::Tensor<double, sd::Csf<2>>), (sd::Tensor<double, sd::Bsr<3, 3>>),
                   (sd::Tensor<float, sd::Bsr<7, 21>>)) {
  using T = typename TestType::value_type;
  const test::Grid a = GENERATE(with_empty_edges(), test::random_grid(84, 126, 1, 0));
  const auto A = test::make<TestType>(a);

  const test::Grid x = test::random_grid(a.cols(), 1, 2);
  const GuardedMatrix<T> X(x);
  const auto vector = sd::vector_view(X.array.data(), a.cols());
  sd::Vector<T> y(a.rows(), static_cast<T>(test::not_a_number));
  y = A * vector;
  CHECK(test::elements_of(y) == test::dense_product(a, x));
  y = T{2} * (A * vector) + y;
  CHECK(test::elements_of(y) == test::scaled(3, test::dense_product(a, x)));

  const test::Grid b = test::random_grid(a.cols(), 83, 3);
  const GuardedMatrix<T> B(b);
  GuardedMatrix<T> C(test::random_grid(a.rows(), b.cols(), 4));
  C.view = A * B.view;
  CHECK(test::elements_of(C.view) == test::dense_product(a, b));
  C.view += A * B.view;
  CHECK(test::elements_of(C.view) == test::scaled(2, test::dense_product(a, b)));
}

TEST_CASE("the transpose of BSC reads its blocks by columns", "[kernels]") {
  const test::Grid a = with_empty_edges();
  const test::Grid x = test::random_grid(a.rows(), 1, 2);
  const auto A = test::make<sd::Tensor<double, sd::Bsc<2, 3>>>(a);
  const sd::Vector<double> y = sd::transpose(A) * test::make<sd::Vector<double>>(x);
  CHECK(test::elements_of(y) == test::dense_product(test::transposed(a), x));
}

TEST_CASE("MTTKRP in each mode equals a loop over the entries", "[kernels]") {
  const Cube cube(900);
  const test::Grid factor = test::random_grid(Cube::side, 19, 2);
  const auto U = test::make<sd::Matrix<double>>(factor);
  const auto fibres = cube.tensor<sd::CsfTensor<double, 3>>();
  sd::Matrix<double> M(Cube::side, 19, test::not_a_number);
  for (int mode = 0; mode < 3; ++mode) {
    CAPTURE(mode);
    M = sd::einsum(mttkrp_subscripts[mode], fibres, U, U);
    CHECK(test::elements_of(M) == cube.mttkrp(mode, factor));
  }
  M = sd::einsum(mttkrp_subscripts[0], cube.tensor<sd::Tensor<double, sd::Coo<3>>>(), U, U);
  CHECK(test::elements_of(M) == cube.mttkrp(0, factor));
}

TEMPLATE_TEST_CASE("products in other formats have the same bits on any number of threads",
                   "[threads]", sd::CscMatrix<double>, (sd::Tensor<double, sd::Coo<2>>),
                   (sd::Tensor<double, sd::Csf<2>>), (sd::Tensor<double, sd::Bsr<3, 3>>)) {
  const auto A = test::scattered_matrix<TestType>(900, 60);
  const auto x = test::with_fractions(sd::Vector<double>(900));
  const auto B = test::with_fractions(sd::Matrix<double>(900, 12));
  check_bits_on_threads([&] { return sd::Vector<double>(A * x); });
  check_bits_on_threads([&] { return sd::Matrix<double>((A * B) + B); });
}

TEST_CASE("MTTKRP has the same bits on any number of threads", "[threads]") {
  const auto fibres = Cube(20'000).tensor<sd::CsfTensor<double, 3>>();
  const auto U = test::with_fractions(sd::Matrix<double>(Cube::side, 19));
  for (const char* subscripts : mttkrp_subscripts) {
    CAPTURE(subscripts);
    check_bits_on_threads([&] { return sd::Matrix<double>(sd::einsum(subscripts, fibres, U, U)); });
  }
}

TEST_CASE("threads do not search the columns of an unsorted view", "[threads]") {
  constexpr int size = 400;
  std::vector<int> offsets(size + 1);
  std::vector<int> indices(std::size_t{size} * size);
  for (int entry = 0; entry < size * size; ++entry) {
    offsets[(entry / size) + 1] = entry + 1;
    indices[entry] = size - 1 - (entry % size);
  }
  const std::vector<double> values(indices.begin(), indices.end());
  const test::ThreadLimit limit(3);
  const sd::Vector<double> y = sd::transpose(sd::csr_view(size, size, offsets, indices, values)) *
                               sd::Vector<double>(size, 1);
  CHECK(test::elements_of(y) ==
        test::Grid(size, 1, [](auto j, auto) { return static_cast<double>(size * j); }));
}

TEST_CASE("threads that share a transposed product split its scratch between them", "[threads]") {
  constexpr std::int64_t cols = 50'000;
  constexpr std::int64_t width = 16;
  const auto A = test::make<sd::CsrMatrix<float>>(test::random_grid(2, cols, 1));
  const sd::Matrix<float> X(2, width, 1);
  sd::Matrix<float> H(cols, width);
  const auto run_on = [&](int threads) {
    const test::ThreadLimit limit(threads);
    H = sd::relu(sd::transpose(A) * X);
  };
  run_on(1);
  test::take_peak_bytes();
  const std::int64_t before = test::live_bytes();
  run_on(8);
  // The scratch has room for sums, totals and visits.
  CHECK(test::take_peak_bytes() - before < 4 * cols * width * std::int64_t{sizeof(float)});
}
