// Tensors as text for people. io.hpp writes files that can be read back.
#pragma once

#include <spardial/optimize.hpp>

#include <ostream>

namespace spardial {
namespace detail {

SPARDIAL_API void print_tensor(std::ostream& stream, const TensorType& type,
                               const Descriptor& tensor);

} // namespace detail

/// Prints a small vector or matrix whole, a line for each row, with the stream's precision. A large
/// one gets its shape and its first and last elements. No newline follows the last line.
template <Operand E> std::ostream& operator<<(std::ostream& stream, const E& tensor) {
  static_assert(!detail::is_on_device<E> || E::rank == 0,
                "spardial: a tensor on a device cannot be printed; copy with cuda::to_host");
  if constexpr (detail::Stored<E>) {
    detail::print_tensor(stream, detail::tensor_type<detail::ValueOf<E>, detail::FormatOf<E>>,
                         tensor.descriptor().head);
  } else if constexpr (detail::Packed<E>) {
    stream << DcsrMatrix<detail::ValueOf<E>, typename E::index_type, typename E::offset_type>(
        tensor);
  } else if constexpr (!detail::is_on_device<E> || E::rank == 0) {
    stream << eval(tensor);
  }
  return stream;
}

} // namespace spardial
