// Reading and writing Matrix Market and FROSTT files.
#pragma once

#include <spardial/detail/export.hpp>
#include <spardial/error.hpp>
#include <spardial/tensor.hpp>
#include <spardial/view.hpp>

#include <cstdint>
#include <filesystem>
#include <span>
#include <type_traits>

namespace spardial {

/// A file lists entries with their positions, or all values column by column.
enum class MatrixMarketLayout : std::uint8_t { coordinate, array };

/// What a file's values are. A pattern file has none: each of its entries is 1.
enum class MatrixMarketField : std::uint8_t { real, integer, complex, pattern };

/// Unless it is general, a file holds one triangle, and the other follows from it.
enum class MatrixMarketSymmetry : std::uint8_t { general, symmetric, skew_symmetric, hermitian };

/// What a file says of itself.
struct MatrixMarketHeader {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  /// The entries that the file lists, before any are mirrored or summed.
  std::int64_t entries = 0;
  MatrixMarketLayout layout = MatrixMarketLayout::coordinate;
  MatrixMarketField field = MatrixMarketField::real;
  MatrixMarketSymmetry symmetry = MatrixMarketSymmetry::general;
};

struct MatrixMarketOptions {
  /// Writes only the lower triangle, after checking that the upper one follows from it.
  MatrixMarketSymmetry symmetry = MatrixMarketSymmetry::general;
  /// Writes only positions: of a sparse matrix's stored entries, or a dense one's nonzeros.
  bool pattern = false;
};

namespace detail {

SPARDIAL_API void read_matrix_market_into(const std::filesystem::path& path, const TensorType& type,
                                          Descriptor& tensor);

SPARDIAL_API void write_matrix_market_from(const std::filesystem::path& path,
                                           const TensorType& type, const Descriptor& tensor,
                                           const MatrixMarketOptions& options);

/// Without `extents`, the file decides them.
SPARDIAL_API void read_tns_into(const std::filesystem::path& path, const TensorType& type,
                                std::span<const std::int64_t> extents, Descriptor& tensor);

SPARDIAL_API void write_tns_from(const std::filesystem::path& path, const TensorType& type,
                                 const Descriptor& tensor);

template <class Result>
Result read_tns_as(const std::filesystem::path& path, std::span<const std::int64_t> extents) {
  using T = typename Result::value_type;
  using F = typename Result::format_type;
  static_assert(std::is_base_of_v<Tensor<T, F>, Result>,
                "spardial: a file is read into an owning tensor, not a view");
  Result tensor;
  read_tns_into(path, tensor_type<T, F>, extents, tensor.head());
  return tensor;
}

} // namespace detail

/// Reads a file's banner and size line, and none of its entries. Throws IoError or ParseError.
[[nodiscard]] SPARDIAL_API MatrixMarketHeader
read_matrix_market_header(const std::filesystem::path& path);

/// Reads a plain or gzipped file into any owning tensor type. Symmetry is expanded and duplicates
/// are summed; an array file that becomes sparse loses its zeros. A Vector needs one row or one
/// column, or throws ShapeError. Throws IoError if the file cannot be read, ParseError for bad text
/// or a value that the element type cannot hold, and LimitError if the index types are too narrow.
template <class Result> [[nodiscard]] Result read_matrix_market(const std::filesystem::path& path) {
  using T = typename Result::value_type;
  using F = typename Result::format_type;
  static_assert(std::is_base_of_v<Tensor<T, F>, Result>,
                "spardial: a file is read into an owning tensor, not a view");
  static_assert(F::rank == 1 || F::rank == 2,
                "spardial: a Matrix Market file holds a matrix or a vector");
  Result tensor;
  detail::read_matrix_market_into(path, detail::tensor_type<T, F>, tensor.head());
  return tensor;
}

/// Writes a tensor or view with the fewest digits that read back exactly: a sparse one as
/// coordinates, a dense one as an array, a vector as n x 1. A name that ends in ".gz" is gzipped.
/// The file appears whole or not at all. Throws IoError, or, if the matrix lacks the symmetry that
/// `options` names, StructureError (ShapeError if it is not square).
template <class T, class F>
void write_matrix_market(const std::filesystem::path& path, const detail::TensorBase<T, F>& tensor,
                         const MatrixMarketOptions& options = {}) {
  static_assert(F::rank == 1 || F::rank == 2,
                "spardial: a Matrix Market file holds a matrix or a vector");
  detail::write_matrix_market_from(path, detail::tensor_type<T, F>, tensor.descriptor().head,
                                   options);
}

/// Evaluates an expression, and writes the result.
template <Operand E>
  requires(!detail::Stored<E>)
void write_matrix_market(const std::filesystem::path& path, const E& expression,
                         const MatrixMarketOptions& options = {}) {
  write_matrix_market(path, eval(expression), options);
}

/// Reads a plain or gzipped FROSTT file into any owning tensor type of the file's rank. Duplicates
/// are summed. The extents are those that write_tns recorded, or else the largest index of each
/// dimension. Throws IoError, ParseError and LimitError as read_matrix_market does.
template <class Result> [[nodiscard]] Result read_tns(const std::filesystem::path& path) {
  return detail::read_tns_as<Result>(path, {});
}

/// The same, with the given extents. An index beyond them is a ParseError.
template <class Result>
[[nodiscard]] Result read_tns(const std::filesystem::path& path,
                              const typename Result::Extents& extents) {
  return detail::read_tns_as<Result>(path, extents);
}

/// Writes the stored entries of a sparse tensor or view, or the nonzeros of a dense one, so that
/// read_tns gives the same extents and values. A name that ends in ".gz" is gzipped. The file
/// appears whole or not at all. Throws IoError.
template <class T, class F>
void write_tns(const std::filesystem::path& path, const detail::TensorBase<T, F>& tensor) {
  detail::write_tns_from(path, detail::tensor_type<T, F>, tensor.descriptor().head);
}

} // namespace spardial
