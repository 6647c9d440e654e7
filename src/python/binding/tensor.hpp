// A tensor of any type, over Python's memory or the library's. Copies share the memory.
#pragma once

#include "buffer.hpp"
#include "type.hpp"

#include <spardial/detail/descriptor.hpp>

#include <span>
#include <vector>

namespace spardial::python {

using Ranked = detail::RankedDescriptor<detail::max_rank>;

/// A descriptor that starts empty, and the arrays that the runtime gives it.
struct OwnedArrays {
  detail::TensorType type;
  Ranked ranked;

  explicit OwnedArrays(const detail::TensorType& of) : type(of) {}
  OwnedArrays(const OwnedArrays&) = delete;
  OwnedArrays& operator=(const OwnedArrays&) = delete;
  ~OwnedArrays();
};

class Tensor {
public:
  static Tensor dense(const Buffer& elements);

  /// Checks only the arrays' sizes. Call check_contents() before a kernel reads the tensor.
  static Tensor compressed(std::string_view format, Extents shape, const Buffer& offsets,
                           const Buffer& indices, const Buffer& values);

  /// Checks only the arrays' sizes. Call check_contents() before a kernel reads the tensor.
  static Tensor coordinates(Extents shape, std::span<const Buffer> lists, const Buffer& values);

  /// A pattern of rank 3 whose rows list pairs of coordinates, the first ones ascending. Its values
  /// mean nothing. Only the arrays' sizes are ever checked.
  static Tensor incidence(Extents shape, const Buffer& offsets, const Buffer& first,
                          const Buffer& second);

  /// The argument that holds an einsum's subscripts.
  static Tensor text(std::string_view characters);

  /// The argument of a range.
  static Tensor range(std::int64_t start, std::int64_t extent);

  /// Adopts the arrays of a result. Only results are writable.
  static Tensor result(const std::shared_ptr<OwnedArrays>& arrays);

  /// Throws StructureError for bad indices, as detail::check_contents does. It needs no GIL.
  void check_contents(bool skips_order = false);

  /// As detail::defer_check. It needs no GIL.
  void defer_check(std::int64_t& verdict);

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] const detail::Descriptor& descriptor() const {
    return packed_ ? packed_->head : ranked_.head;
  }

  /// A view of a dense tensor, whose dimension k is dimension `axes[k]` of this one. An axis of -1
  /// is a new dimension of extent 1.
  [[nodiscard]] Tensor restrided(std::span<const int> axes) const;

  [[nodiscard]] Tensor with_values(const Buffer& values) const;

  /// An optimized copy of a sorted CSR matrix.
  [[nodiscard]] Tensor packed(std::int64_t dense_width) const;

  [[nodiscard]] nanobind::object values() const;

  /// NumPy arrays of any offsets, the indices of each sparse level, and then the values.
  [[nodiscard]] nanobind::tuple arrays() const;

private:
  Tensor(const Type& type, const Ranked& ranked, Owner pattern, Owner values, bool writable)
      : type_(type), ranked_(ranked), pattern_(std::move(pattern)), values_(std::move(values)),
        writable_(writable) {}

  /// The CSR arrays of a packed tensor. Any other tensor is returned as it is.
  [[nodiscard]] Tensor unpacked() const;
  [[nodiscard]] Buffer value_buffer() const;

  Type type_;
  Ranked ranked_;
  Owner pattern_;
  Owner values_;
  bool writable_;
  /// The runtime finds the packed arrays by this descriptor's address.
  std::shared_ptr<const detail::RankedDescriptor<2>> packed_;
};

} // namespace spardial::python
