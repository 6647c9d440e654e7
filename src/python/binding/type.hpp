// A tensor's type as Python sees it: the runtime's, with a shape, and with NumPy's names.
#pragma once

#include <spardial/detail/tensor_type.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace spardial::python {

using detail::ElementType;
using Extents = std::span<const std::int64_t>;
using Block = std::array<int, 2>;

struct Dtype {
  std::string_view name;
  /// DLPack's code for the kind of number.
  std::uint8_t kind;
  std::int64_t bytes;
};

const Dtype& dtype_of(ElementType element);

/// Throws TypeError for a dtype that the library lacks.
ElementType element_named(std::string_view name);

/// Throws TypeError for a kind and size that the library lacks.
ElementType element_of_kind(std::uint8_t kind, std::int64_t bytes);

struct Type {
  /// `format` is dense, csr, csc, coo, bsr or bsc. Blocks of 1 x 1 make it csr or csc.
  Type(std::string_view format, ElementType element, Extents shape,
       ElementType index = ElementType::i32, Block block = {1, 1});
  Type(const detail::TensorType& type, Extents shape);

  [[nodiscard]] Extents shape() const { return Extents(extents).first(stored.rank); }
  [[nodiscard]] std::string_view format() const;
  [[nodiscard]] Block block() const;
  [[nodiscard]] std::string describe() const;

  friend bool operator==(const Type&, const Type&) = default;

  std::array<std::int64_t, detail::max_rank> extents{};
  detail::TensorType stored;
};

/// Throws LimitError for a rank that no tensor can have.
void check_rank(std::size_t rank);

} // namespace spardial::python
