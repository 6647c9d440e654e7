// To add a kernel, add a statement. Each costs about 0.1 s of the build and 6 KiB of the library.
#include "precompiled/common_kernels.hpp"

#include <spardial/spardial.hpp>

#include <array>
#include <complex>

namespace spardial::kernels {
namespace {

constexpr int size = 4;

template <class Sparse> Sparse example() {
  return Sparse::from_coo(size, size, {0, 1, 2, 3}, {1, 2, 3, 0}, {1, 2, 3, 4});
}

// Views of Eigen's matrices never promise sorted indices, and some schedules need them.
template <class T, class Format, class Action> void in_both_orders(const Action& action) {
  const auto A = example<Tensor<T, Format>>();
  for (const bool unordered : {false, true}) {
    auto descriptor = A.descriptor();
    descriptor.head.layout.unordered = unordered;
    action(TensorView<const T, Format>(descriptor));
  }
}

template <class T, class Format> void product() {
  const Vector<T> x(size, 1);
  Vector<T> y(size);
  in_both_orders<T, Format>([&](const auto& A) { y = A * x; });
}

template <class T, class Format> void variations(const TensorView<const T, Format>& A) {
  Vector<T> x(size, 1);
  Vector<T> y(size);
  y = A * x;
  y = transpose(A) * x;
  y += A * x;
  y = T{2} * A * x + T{3} * y;
  x = A * x;

  Matrix<T> columns(size, 2);
  Matrix<T> others(size, 2);
  y = A * vector_view(columns.data(), size, 2);
  vector_view(columns.data(), size, 2) = A * x;
  vector_view(columns.data(), size, 2) = A * vector_view(others.data(), size, 2);

  auto repeating = A.descriptor();
  repeating.head.layout.unordered = repeating.head.layout.has_repeats = true;
  y = TensorView<const T, Format>(repeating) * x;

  // As Eigen's uncompressed matrices are.
  const std::array<std::int32_t, size> counts{1, 1, 1, 1};
  auto windowed = A.descriptor();
  windowed.head.layout.windowed = true;
  windowed.axes[1].counts = counts.data();
  y = TensorView<const T, Format>(windowed) * x;
  y = transpose(TensorView<const T, Format>(windowed)) * x;
}

// What conjugate gradients and its kin do around their products.
void solver_steps() {
  const Vector<double> x(size, 1);
  const Vector<double> b(size, 1);
  Vector<double> y(size);
  const auto residual = [&](const auto& A) { y = b - A * x; };
  in_both_orders<double, Csr<std::int32_t>>(residual);
  in_both_orders<double, Csc<std::int32_t>>(residual);
  y += dot(x, b) * x;
  y -= norm(x) * x;
  y = x + 2.0 * y;
  y = x / dot(x, x);
}

template <class T, class Index, class Offset = Index> void plain_products() {
  product<T, Csr<Index, Offset>>();
  product<T, Csc<Index, Offset>>();
}

template <class T> void products() {
  in_both_orders<T, Csr<std::int32_t>>(variations<T, Csr<std::int32_t>>);
  in_both_orders<T, Csc<std::int32_t>>(variations<T, Csc<std::int32_t>>);
  plain_products<T, std::int64_t>();
  plain_products<T, std::int32_t, std::int64_t>();
  plain_products<T, std::uint32_t>();
  plain_products<T, std::uint64_t>();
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
  plain_products<std::complex<double>, std::int32_t>();
  plain_products<std::complex<float>, std::int32_t>();
  solver_steps();
  sparse_results();
}

} // namespace spardial::kernels
