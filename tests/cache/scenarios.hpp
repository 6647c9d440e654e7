// What the test application can do. Each scenario throws if a result is wrong.
#pragma once

#include <spardial/spardial.hpp>

#include <cmath>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>

namespace sd = spardial;

namespace test {

using Scenarios = std::map<std::string, void (*)()>;

Scenarios kernel_scenarios();
Scenarios expression_scenarios();
Scenarios host_scenarios();
Scenarios process_scenarios();

inline void require(bool holds, const std::string& claim) {
  if (!holds) {
    throw std::runtime_error("it is not so that " + claim);
  }
}

inline std::size_t kernels_fetched() {
  const sd::Stats stats = sd::stats();
  return stats.compiled + stats.disk_hits + stats.precompiled_hits;
}

/// Fractions, so that the order of a sum shows in its bits.
inline double fraction(int i, int j) { return 1.0 / (3 + ((7 * i + 13 * j) % 29)); }

/// Element (i, j) of the sparse matrix of every scenario. Its rows have 0 to 36 entries.
inline double entry(int i, int j) { return (j + 5 * i) % 37 < i % 37 ? fraction(i, j) : 0; }

template <class Sparse> Sparse sparse_matrix(int rows, int cols) {
  std::vector<int> is;
  std::vector<int> js;
  std::vector<typename Sparse::value_type> values;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) {
      if (entry(i, j) != 0) {
        is.push_back(i);
        js.push_back(j);
        values.push_back(static_cast<typename Sparse::value_type>(entry(i, j)));
      }
    }
  }
  return Sparse::from_coo(rows, cols, is, js, values);
}

inline sd::Matrix<double> dense_matrix(int rows, int cols) {
  sd::Matrix<double> matrix(rows, cols);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) {
      matrix(i, j) = fraction(i, j);
    }
  }
  return matrix;
}

template <class T, std::size_t count>
void print_bits(const char* name, std::span<T, count> values) {
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  std::printf("%s=%zx\n", name, std::hash<std::string_view>{}(bytes));
}

template <class T> sd::Vector<T> first_column(int size) {
  sd::Vector<T> x(size);
  for (int j = 0; j < size; ++j) {
    x[j] = static_cast<T>(fraction(j, 0));
  }
  return x;
}

/// Element (i, k) of sparse_matrix times dense_matrix.
inline double product_element(int i, int k, int inner) {
  double sum = 0;
  for (int j = 0; j < inner; ++j) {
    sum += entry(i, j) * fraction(j, k);
  }
  return sum;
}

inline void require_near(double found, double expected) {
  require(std::abs(found - expected) <= 1e-5 * std::abs(expected),
          std::to_string(found) + " is " + std::to_string(expected));
}

/// An SpMM, which is a new kernel for each of the first few widths.
inline sd::Matrix<double> checked_spmm(int width, int rows = 40) {
  constexpr int cols = 37;
  sd::Matrix<double> C =
      sparse_matrix<sd::CsrMatrix<double>>(rows, cols) * dense_matrix(cols, width);
  for (int i = 0; i < rows; ++i) {
    for (int k = 0; k < width; ++k) {
      require_near(C(i, k), product_element(i, k, cols));
    }
  }
  return C;
}

} // namespace test
