// Inspecting a matrix once, to make the products with it faster.
#pragma once

#include <spardial/view.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace spardial {

/// What the matrix will multiply.
struct OptimizeHint {
  /// The columns of a dense matrix, or 0 or 1 for a vector.
  std::int64_t dense_width = 0;
};

namespace detail {

using PackedHandle = std::shared_ptr<const RankedDescriptor<2>>;

/// Whether an offset for each row of a matrix expression would dwarf its operands.
SPARDIAL_API bool has_hypersparse_rows(const Graph& graph, Arguments arguments);

/// A source is CSR with sorted, unique indices and no gaps, or DCSR if it is hypersparse.
SPARDIAL_API PackedHandle pack_matrix(const TensorType& type, const Descriptor& source,
                                      const OptimizeHint& hint);
SPARDIAL_API PackedHandle repack_values(const Descriptor& packed, const Descriptor& source);
SPARDIAL_API const RankedDescriptor<2>& unpacked_matrix(const Descriptor& packed);
SPARDIAL_API std::int64_t packed_bytes(const Descriptor& packed);
SPARDIAL_API std::string describe_packing(const Descriptor& packed);

} // namespace detail

/// A sparse matrix in a layout chosen for its pattern and values. It stands in any expression as a
/// CSR matrix would. It does not refer to the matrix that it was made from, and copies share its
/// memory.
template <class T, class Index = std::int32_t, class Offset = Index>
class OptimizedMatrix : detail::PackedOperand {
public:
  using value_type = T;
  using format_type = Csr<Index, Offset>;
  using index_type = Index;
  using offset_type = Offset;
  static constexpr int rank = 2;
  static constexpr bool is_sparse = true;

  /// 0 x 0.
  OptimizedMatrix() : OptimizedMatrix(Plain()) {}

  /// As optimize().
  template <Operand E>
  explicit OptimizedMatrix(const E& A, const OptimizeHint& hint = {})
      : packed_(by_rows(A, has_hypersparse_rows(A), [&](const auto& type, const auto& source) {
          return detail::pack_matrix(type, source, hint);
        })) {}

  // A move is a copy, which leaves no matrix without a layout.
  OptimizedMatrix(const OptimizedMatrix&) = default;
  OptimizedMatrix& operator=(const OptimizedMatrix&) = default;
  ~OptimizedMatrix() = default;

  [[nodiscard]] std::int64_t extent(int dimension) const {
    return packed_->head.axis(dimension).extent;
  }
  [[nodiscard]] std::int64_t rows() const { return extent(0); }
  [[nodiscard]] std::int64_t cols() const { return extent(1); }
  [[nodiscard]] std::int64_t nnz() const { return packed_->head.size; }

  /// Takes the values of a matrix or expression with the same pattern, which is not inspected
  /// again. Copies keep the old ones. Throws ShapeError or StructureError if the pattern differs.
  template <Operand E> void set_values(const E& A) {
    packed_ = by_rows(A, lists_rows(), [&](const auto& /*type*/, const auto& source) {
      return detail::repack_values(packed_->head, source);
    });
  }

  /// The matrix as CSR, which is made when it is first needed, and then kept. The view shares the
  /// memory, as a copy of this matrix does.
  [[nodiscard]] CsrView<const T, Index, Offset> csr() const {
    return CsrView<const T, Index, Offset>(detail::unpacked_matrix(packed_->head), packed_);
  }

  /// By way of csr(), unless the matrix is hypersparse.
  [[nodiscard]] T at(detail::Whole i, detail::Whole j) const {
    if (lists_rows()) {
      return TensorView<const T, Listed>(*packed_).at(std::int64_t{i}, std::int64_t{j});
    }
    const CsrView<const T, Index, Offset> unshared(detail::unpacked_matrix(packed_->head));
    return unshared.at(std::int64_t{i}, std::int64_t{j});
  }

  [[nodiscard]] auto operator()(detail::Whole i, detail::Whole j) const { return at(i, j); }

  /// The entries by rows, of a copy that the range holds.
  [[nodiscard]] auto entries() const { return Tensor<T, Listed>(*this).entries(); }

  /// The size of all the arrays that the matrix holds.
  [[nodiscard]] std::int64_t bytes() const { return detail::packed_bytes(packed_->head); }

  /// What the inspection chose. The wording is for people, and may change.
  [[nodiscard]] std::string layout() const { return detail::describe_packing(packed_->head); }

  /// For the library and its adaptors; not part of the stable interface.
  explicit OptimizedMatrix(detail::PackedHandle packed) : packed_(std::move(packed)) {}
  [[nodiscard]] const detail::RankedDescriptor<2>& descriptor() const { return *packed_; }
  [[nodiscard]] const detail::Lifetime& lifetime() const { return lifetime_; }

private:
  using Plain = Tensor<T, format_type>;
  using Listed = Csf<2, Index, Offset>;

  [[nodiscard]] bool lists_rows() const {
    return packed_->head.layout.packing == detail::Packing::listed_rows;
  }

  template <class E> static bool has_hypersparse_rows(const E& A) {
    static_assert(detail::may_have_rank<E>(2), "spardial: only a matrix can be optimized");
    using Conversion = detail::Call<T, format_type, true, E>;
    return detail::has_hypersparse_rows(Conversion::graph, Conversion(nullptr, A).arguments());
  }

  template <class E, class Make>
  static detail::PackedHandle by_rows(const E& A, bool as_listed, Make make) {
    if (as_listed) {
      return make(detail::tensor_type<T, Listed>, Tensor<T, Listed>(A).descriptor().head);
    }
    constexpr const detail::TensorType& type = detail::tensor_type<T, format_type>;
    if constexpr (std::is_base_of_v<detail::TensorBase<T, format_type>, E>) {
      if (A.descriptor().head.layout == detail::Layout{}) {
        return make(type, A.descriptor().head);
      }
    }
    return make(type, Plain(A).descriptor().head);
  }

  detail::PackedHandle packed_;
  detail::Lifetime lifetime_;
};

/// Inspects a sparse matrix or expression, and packs it for `F * x`, or, given a width, for `F * B`
/// with a dense B of about so many columns. For products with the transpose, optimize that. Every
/// entry keeps its bits, and the same matrix always gets the same layout.
template <Operand E> [[nodiscard]] auto optimize(const E& A, const OptimizeHint& hint = {}) {
  static_assert(SparseOperand<E>, "spardial: optimize takes a sparse matrix");
  using F = detail::FormatOf<E>;
  return OptimizedMatrix<detail::ValueOf<E>, typename F::index_type, typename F::offset_type>(A,
                                                                                              hint);
}

} // namespace spardial
