// Operands and answers by plain loops, sharing no code with the library. Small whole numbers keep
// every sum exact, in any order.
#pragma once

#include "support/catch.hpp"

#include <spardial/cuda.hpp>
#include <spardial/spardial.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <numeric>
#include <random>
#include <vector>

namespace test::plain {

template <class T> constexpr bool is_complex = requires(T number) { number.imag(); };

template <class T> std::vector<T> whole_numbers(std::size_t count, unsigned seed) {
  std::minstd_rand random(seed);
  const auto next = [&] { return static_cast<float>(random() % 7) - 3; };
  std::vector<T> numbers(count);
  for (T& number : numbers) {
    if constexpr (is_complex<T>) {
      number = T{next(), next()};
    } else {
      number = static_cast<T>(next());
    }
  }
  return numbers;
}

/// Row-major. A vector has one column.
template <class T> struct Dense {
  int rows;
  int cols;
  std::vector<T> values;

  Dense(int row_count, int col_count, unsigned seed)
      : rows(row_count), cols(col_count), values(whole_numbers<T>(std::size_t(rows) * cols, seed)) {
  }

  [[nodiscard]] const T* row(int i) const { return values.data() + (std::size_t(i) * cols); }

  [[nodiscard]] auto host_vector() const { return sd::vector_view(values.data(), rows); }
  [[nodiscard]] auto host_matrix() const { return sd::matrix_view(values.data(), rows, cols); }
  [[nodiscard]] sd::cuda::Vector<T> vector() const { return sd::cuda::to_device(host_vector()); }
  [[nodiscard]] sd::cuda::Matrix<T> matrix() const { return sd::cuda::to_device(host_matrix()); }
};

/// CSR, sorted.
template <class T> struct Sparse {
  int rows = 0;
  int cols = 0;
  std::vector<int> offsets{0};
  std::vector<int> indices{};
  std::vector<T> values{};

  /// Calls visit(row, column, position).
  template <class Visitor> void each(Visitor visit) const {
    const int* const columns = indices.data();
    for (int i = 0; i < rows; ++i) {
      for (int p = offsets[i], end = offsets[i + 1]; p < end; ++p) {
        visit(i, columns[p], p);
      }
    }
  }

  [[nodiscard]] auto host_view() const {
    return sd::csr_view(rows, cols, offsets, indices, values);
  }

  template <class Host = sd::CsrMatrix<T>> [[nodiscard]] auto matrix() const {
    std::vector<int> row_indices;
    each([&](int i, int, int) { row_indices.push_back(i); });
    return sd::cuda::to_device(Host::from_coo(rows, cols, row_indices, indices, values));
  }

  friend bool operator==(const Sparse&, const Sparse&) = default;
};

/// Every fifth row is empty, and the second is full.
template <class T> Sparse<T> random_sparse(int rows, int cols, unsigned seed, unsigned one_in = 6) {
  std::minstd_rand random(seed);
  Sparse<T> A{rows, cols};
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols && i % 5 != 4 && one_in > 0; ++j) {
      if (i == 1 || random() % one_in == 0) {
        A.indices.push_back(j);
      }
    }
    A.offsets.push_back(static_cast<int>(A.indices.size()));
  }
  A.values = whole_numbers<T>(A.indices.size(), seed + 1);
  return A;
}

template <class T>
std::vector<T> product(const Sparse<T>& A, const Dense<T>& B, bool transposes = false) {
  std::vector<T> C(std::size_t(transposes ? A.cols : A.rows) * B.cols);
  A.each([&](int i, int j, int p) {
    T* const sums = C.data() + (std::size_t(transposes ? j : i) * B.cols);
    const T* const terms = B.row(transposes ? i : j);
    const T factor = A.values[p];
    for (int k = 0; k < B.cols; ++k) {
      sums[k] += factor * terms[k];
    }
  });
  return C;
}

template <class T> Sparse<T> product(const Sparse<T>& A, const Sparse<T>& B) {
  Sparse<T> C{A.rows, B.cols};
  for (int i = 0; i < A.rows; ++i) {
    std::map<int, T> row;
    for (int p = A.offsets[i]; p < A.offsets[i + 1]; ++p) {
      for (int q = B.offsets[A.indices[p]]; q < B.offsets[A.indices[p] + 1]; ++q) {
        row[B.indices[q]] += A.values[p] * B.values[q];
      }
    }
    for (const auto& [column, value] : row) {
      C.indices.push_back(column);
      C.values.push_back(value);
    }
    C.offsets.push_back(static_cast<int>(C.indices.size()));
  }
  return C;
}

template <class T> Sparse<T> sampled(Sparse<T> S, const Dense<T>& U, const Dense<T>& V) {
  S.each([&](int i, int j, int p) {
    S.values[p] *= std::inner_product(U.row(i), U.row(i) + U.cols, V.row(j), T{});
  });
  return S;
}

template <class T>
std::vector<T> attention(const Sparse<T>& S, const Dense<T>& Q, const Dense<T>& K,
                         const Dense<T>& V) {
  Sparse<T> weights = sampled(S, Q, K);
  for (int i = 0; i < S.rows; ++i) {
    const std::span row(weights.values.data() + S.offsets[i],
                        weights.values.data() + S.offsets[i + 1]);
    const T greatest = row.empty() ? 0 : std::ranges::max(row);
    double sum = 0;
    for (T& weight : row) {
      weight = std::exp(weight - greatest);
      sum += weight;
    }
    for (T& weight : row) {
      weight = static_cast<T>(weight / sum);
    }
  }
  return product(weights, V);
}

template <class T>
std::vector<T> combined(T alpha, std::vector<T> x, T beta = T{}, const std::vector<T>& y = {}) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = (alpha * x[i]) + (y.empty() ? T{} : beta * y[i]);
  }
  return x;
}

/// Those of a dense tensor on the device.
template <class Tensor> auto values_of(const Tensor& tensor) {
  const auto host = sd::cuda::to_host(tensor);
  return std::vector(host.data(), host.data() + host.size());
}

template <class T> Sparse<T> entries_of(const sd::CsrMatrix<T>& A) {
  return {static_cast<int>(A.rows()),
          static_cast<int>(A.cols()),
          {A.offsets().begin(), A.offsets().end()},
          {A.indices().begin(), A.indices().end()},
          {A.values().begin(), A.values().end()}};
}

template <class T> Sparse<T> entries_of(const sd::cuda::CsrMatrix<T>& A) {
  return entries_of(sd::cuda::to_host(A));
}

/// Infinite where the sizes differ or a number is NaN.
template <class T> double distance(const std::vector<T>& x, const std::vector<T>& y) {
  double most = x.size() == y.size() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < std::min(x.size(), y.size()); ++i) {
    const double gap = std::abs(x[i] - y[i]);
    most = std::isnan(gap) ? HUGE_VAL : std::max(most, gap);
  }
  return most;
}

} // namespace test::plain
