// The owning tensor and its aliases.
#pragma once

#include <spardial/detail/arrays.hpp>
#include <spardial/detail/tensor_base.hpp>
#include <spardial/operators.hpp>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

namespace spardial {

/// A tensor that owns its arrays, which are aligned to 64 bytes. The indices of a sparse one are
/// always sorted and unique. A negative extent throws ShapeError, and one too large LimitError.
template <class T, class F>
class Tensor : public detail::TensorBase<T, F>, public detail::CompoundAssignment<Tensor<T, F>> {
  static constexpr const detail::TensorType& type = detail::tensor_type<T, F>;
  static constexpr bool is_dense = !F::is_sparse;

public:
  /// A tensor whose extents are all 0. It allocates nothing.
  Tensor() noexcept {
    auto& descriptor = this->mutable_descriptor();
    if constexpr (is_dense) {
      descriptor.head.layout.unit_dimension = F::levels.back().dimension;
      descriptor.axes[F::levels.back().dimension].stride = 1;
    } else {
      descriptor.axes[1].offsets = &detail::no_offsets;
    }
  }

  explicit Tensor(std::int64_t size)
    requires(F::rank == 1)
      : Tensor() {
    detail::make_zeros(type, std::array{size}, head());
  }

  Tensor(std::int64_t size, T value)
    requires(F::rank == 1)
      : Tensor(size) {
    fill(value);
  }

  Tensor(std::initializer_list<T> elements)
    requires(F::rank == 1)
      : Tensor(static_cast<std::int64_t>(elements.size())) {
    T* next = data();
    for (const T& element : elements) {
      *next++ = element;
    }
  }

  /// A dense matrix of zeros, or a sparse one without entries.
  Tensor(std::int64_t rows, std::int64_t cols)
    requires(F::rank == 2)
      : Tensor() {
    detail::make_zeros(type, std::array{rows, cols}, head());
  }

  Tensor(std::int64_t rows, std::int64_t cols, T value)
    requires(F::rank == 2 && is_dense)
      : Tensor(rows, cols) {
    fill(value);
  }

  /// Evaluates an expression, or converts a tensor or view. A dense matrix that becomes sparse
  /// loses its zeros.
  template <Operand E> Tensor(const E& expression) : Tensor() { *this = expression; }

  Tensor(const Tensor& other) : Tensor() { *this = other; }
  Tensor(Tensor&& other) noexcept : Tensor() { swap(*this, other); }
  ~Tensor() { detail::release(type, head()); }

  /// The matrix with `values[k]` at `(row_indices[k], col_indices[k])`. The entries come in any
  /// order, and duplicates are summed. An index out of range throws StructureError.
  template <detail::Contiguous Rows = std::initializer_list<std::int64_t>,
            detail::Contiguous Cols = std::initializer_list<std::int64_t>,
            detail::Contiguous Values = std::initializer_list<T>>
    requires(F::rank == 2)
  [[nodiscard]] static Tensor from_coo(std::int64_t rows, std::int64_t cols,
                                       const Rows& row_indices, const Cols& col_indices,
                                       const Values& values) {
    static_assert(IndexInteger<detail::ItemOf<Rows>> && IndexInteger<detail::ItemOf<Cols>>,
                  "spardial: indices and offsets are integers of 32 or 64 bits");
    if constexpr (std::same_as<std::remove_const_t<detail::ItemOf<Values>>, T>) {
      Tensor matrix;
      const std::array coordinates{detail::as_array(row_indices), detail::as_array(col_indices)};
      detail::make_from_entries(type, std::array{rows, cols}, coordinates, detail::as_array(values),
                                matrix.head());
      return matrix;
    } else {
      const std::vector<T> converted(std::data(values), std::data(values) + std::size(values));
      return from_coo(rows, cols, row_indices, col_indices, converted);
    }
  }

  /// Evaluates the expression, which may use this tensor, and takes the result's extents. A dense
  /// tensor that has them already keeps its memory. After an exception the tensor is as it was.
  template <Operand E> Tensor& operator=(const E& expression) {
    detail::Call<T, F, true, E>::run(head(), expression);
    return *this;
  }

  Tensor& operator=(const Tensor& other) {
    if (this != &other) {
      detail::make_copy(type, other.descriptor().head, head());
    }
    return *this;
  }

  Tensor& operator=(Tensor&& other) noexcept {
    Tensor taken(std::move(other));
    swap(*this, taken);
    return *this;
  }

  friend void swap(Tensor& a, Tensor& b) noexcept {
    std::swap(a.mutable_descriptor(), b.mutable_descriptor());
  }

  /// The stored values, in storage order.
  [[nodiscard]] std::span<T> values() { return {this->first_value(), this->array_length()}; }
  [[nodiscard]] std::span<const T> values() const {
    return {this->first_value(), this->array_length()};
  }

  /// Sets every stored value.
  void fill(T value) {
    for (T& stored : values()) {
      stored = value;
    }
  }

  // clang-format off
  [[nodiscard]] T* data() requires is_dense { return this->first_value(); }
  [[nodiscard]] const T* data() const requires is_dense { return this->first_value(); }
  [[nodiscard]] T* begin() requires is_dense { return data(); }
  [[nodiscard]] const T* begin() const requires is_dense { return data(); }
  [[nodiscard]] T* end() requires is_dense { return data() + this->size(); }
  [[nodiscard]] const T* end() const requires is_dense { return data() + this->size(); }

  /// Unchecked access; at() checks.
  T& operator[](std::integral auto i) requires(F::rank == 1) { return data()[i]; }
  const T& operator[](std::integral auto i) const requires(F::rank == 1) { return data()[i]; }
  // clang-format on

  template <std::integral... Coordinate>
    requires(is_dense && sizeof...(Coordinate) == F::rank)
  T& operator()(Coordinate... coordinate) {
    return this->element(coordinate...);
  }

  template <std::integral... Coordinate>
    requires(is_dense && sizeof...(Coordinate) == F::rank)
  const T& operator()(Coordinate... coordinate) const {
    return this->element(coordinate...);
  }

  /// For the library and its adaptors; not part of the stable interface.
  [[nodiscard]] detail::Descriptor& head() { return this->mutable_descriptor().head; }
};

template <class T> using Vector = Tensor<T, DenseVector>;
template <class T> using Matrix = Tensor<T, RowMajor>;
template <class T> using ColMajorMatrix = Tensor<T, ColMajor>;

template <class T, class Index = std::int32_t, class Offset = Index>
using CsrMatrix = Tensor<T, Csr<Index, Offset>>;

template <class T, class Index = std::int32_t, class Offset = Index>
using CscMatrix = Tensor<T, Csc<Index, Offset>>;

/// Evaluates an expression into a new tensor, whose type follows from the operands.
template <Operand E> [[nodiscard]] auto eval(const E& expression) {
  return Tensor<detail::ValueOf<E>, detail::FormatOf<E>>(expression);
}

} // namespace spardial
