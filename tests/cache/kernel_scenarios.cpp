// Scenarios that use kernels, check them against plain loops, and print a hash of the results'
// bits.
#include "scenarios.hpp"

#include <algorithm>
#include <numeric>

namespace test {
namespace {

constexpr int size = 37;

template <class Sparse> void spmv(const char* name) {
  using T = typename Sparse::value_type;
  const sd::Vector<T> y = sparse_matrix<Sparse>(size, size) * first_column<T>(size);
  for (int i = 0; i < size; ++i) {
    require_near(y[i], product_element(i, 0, size));
  }
  print_bits(name, y.values());
}

void common_products() {
  spmv<sd::CsrMatrix<double>>("csr_f64");
  spmv<sd::CscMatrix<double>>("csc_f64");
  spmv<sd::CsrMatrix<float>>("csr_f32");
  spmv<sd::CscMatrix<float, std::int64_t>>("csc_f32_i64");
}

// The matrix is [1 2; 2 3], by rows or by columns.
template <class View> void on_views(const View& unsorted, const View& repeating) {
  std::array<double, 4> strided{};
  sd::Vector<double> x{1.0, 0.0};
  x = unsorted * x;
  x = repeating * x;
  sd::vector_view(strided.data(), 2, 2) = unsorted * x;
  x = unsorted * sd::vector_view(strided.data(), 2, 2);
  require(x[0] == 89 && x[1] == 144, "four products give the fourth power");
}

template <class Sparse> void large_product() {
  constexpr int rows = 100'000;
  std::vector<int> diagonal(rows);
  std::iota(diagonal.begin(), diagonal.end(), 0);
  const auto A = Sparse::from_coo(rows, rows, diagonal, diagonal, std::vector(rows, 2.0));
  const sd::Vector<double> y = A * sd::Vector<double>(rows, 3.0);
  require(std::ranges::count(y.values(), 6.0) == rows, "a large product is right");
}

void other_layouts() {
  const std::array offsets{0, 2, 4};
  const std::array indices{1, 0, 0, 1};
  const std::array values{2.0, 1.0, 2.0, 3.0};
  const std::array more_offsets{0, 2, 5};
  const std::array more_indices{0, 1, 0, 1, 1};
  const std::array more_values{1.0, 2.0, 2.0, 1.0, 2.0};
  on_views(sd::csr_view(2, 2, offsets, indices, values),
           sd::csr_view(2, 2, more_offsets, more_indices, more_values));
  on_views(sd::csc_view(2, 2, offsets, indices, values),
           sd::csc_view(2, 2, more_offsets, more_indices, more_values));
  large_product<sd::CsrMatrix<double>>();
  large_product<sd::CscMatrix<double>>();
}

void spmm() { print_bits("spmm", checked_spmm(5).values()); }

// Four kernels that are not precompiled. The stored bundles of `fixtures` hold just these.
void mixed() {
  spmm();
  spmv<sd::CooMatrix<double>>("coo");

  // It calls libm.
  const sd::Vector<double> waves = sd::sin(first_column<double>(size));
  for (int j = 0; j < size; ++j) {
    require_near(waves[j], std::sin(fraction(j, 0)));
  }
  print_bits("sin", waves.values());

  // It has two passes, and scratch.
  const auto A = sparse_matrix<sd::CsrMatrix<float>>(size, size);
  const sd::CsrMatrix<float> square = A * A;
  for (int i = 0; i < size * size; ++i) {
    double expected = 0;
    for (int j = 0; j < size; ++j) {
      expected += entry(i / size, j) * entry(j, i % size);
    }
    require_near(square.at(i / size, i % size), expected);
  }
  print_bits("spgemm", square.values());
}

void diagonal() {
  const sd::Vector<double> found = sd::diagonal(sparse_matrix<sd::CsrMatrix<double>>(37, 37));
  for (int i = 0; i < 37; ++i) {
    require_near(found[i], entry(i, i));
  }
}

template <int first, int last> void widths() {
  for (int width = first; width <= last; ++width) {
    checked_spmm(width);
  }
}

} // namespace

Scenarios kernel_scenarios() {
  return {{"common", common_products},
          {"layouts", other_layouts},
          {"spmm", spmm},
          {"mixed", mixed},
          {"widths", widths<1, 8>},
          {"nine_widths", widths<2, 10>},
          {"diagonal", diagonal}};
}

} // namespace test
