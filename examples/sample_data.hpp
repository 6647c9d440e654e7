// Made-up data and weights for the examples of networks.
#pragma once

#include <spardial/spardial.hpp>

#include <cmath>
#include <cstdio>

namespace example {

/// Numbers between -1 and 1, the same in every run.
inline spardial::Matrix<float> numbers(int rows, int cols) {
  spardial::Matrix<float> matrix(rows, cols);
  for (int k = 0; k < rows * cols; ++k) {
    matrix.data()[k] = static_cast<float>(std::sin((0.5 * k * k) + rows));
  }
  return matrix;
}

/// Two triangles of nodes and an edge between them. Each node is also its own neighbour.
inline spardial::CsrMatrix<float> graph_with_loops() {
  const auto upper = spardial::CsrMatrix<float>::from_coo(
      6, 6, {0, 0, 1, 2, 3, 3, 4}, {1, 2, 2, 3, 4, 5, 5}, {1, 1, 1, 1, 1, 1, 1});
  const auto loops = spardial::CsrMatrix<float>::from_coo(6, 6, {0, 1, 2, 3, 4, 5},
                                                          {0, 1, 2, 3, 4, 5}, {1, 1, 1, 1, 1, 1});
  return upper + spardial::transpose(upper) + loops;
}

inline void print_rows(const spardial::Matrix<float>& matrix) {
  for (int i = 0; i < matrix.rows(); ++i) {
    std::printf("%d:", i);
    for (int j = 0; j < matrix.cols(); ++j) {
      std::printf(" %.3f", matrix(i, j));
    }
    std::printf("\n");
  }
}

} // namespace example
