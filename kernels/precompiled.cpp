// To add a kernel, add a statement. Each costs about 0.2 s of the build and 25 KiB of the library.
#include "kernels/precompiled.hpp"

#include <spardial/spardial.hpp>

namespace spardial::kernels {
namespace {

constexpr int size = 4;

template <class Sparse> Sparse example() {
  return Sparse::from_coo(size, size, {0, 1, 2, 3}, {1, 2, 3, 0}, {1, 2, 3, 4});
}

// transpose(A) * x is the other format's A * x.
template <class Sparse, class T> void product() {
  const auto A = example<Sparse>();
  const Vector<T> x(size, 1);
  Vector<T> y(size);
  y = A * x;
}

template <class Sparse, class T> void updates() {
  const auto A = example<Sparse>();
  const Vector<T> x(size, 1);
  Vector<T> y(size);
  y = A * x;
  y = transpose(A) * x;
  y += A * x;
  y = T{2} * A * x + T{3} * y;
}

// What conjugate gradients and its kin do around their products.
void solver_steps() {
  const Vector<double> x(size, 1);
  const Vector<double> b(size, 1);
  Vector<double> y(size);
  y = b - example<CsrMatrix<double>>() * x;
  y = b - example<CscMatrix<double>>() * x;
  y += dot(x, b) * x;
  y -= norm(x) * x;
  y = x + 2.0 * y;
  y = x / dot(x, x);
}

template <class T> void products() {
  updates<CsrMatrix<T>, T>();
  updates<CscMatrix<T>, T>();
  product<CsrMatrix<T, std::int64_t>, T>();
  product<CscMatrix<T, std::int64_t>, T>();
}

void sparse_results() {
  const auto A = example<CsrMatrix<double>>();
  const auto B = example<CsrMatrix<double>>();
  CsrMatrix<double> C = A + B;
  C = A * B;
  const CscMatrix<double> by_columns = A;
  C = by_columns;
}

} // namespace

void use_common_kernels() {
  products<double>();
  products<float>();
  solver_steps();
  sparse_results();
}

} // namespace spardial::kernels
