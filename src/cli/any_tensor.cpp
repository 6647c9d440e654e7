#include "any_tensor.hpp"

#include "formats.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace spardial::cli {

AnyTensor::AnyTensor(const detail::TensorType& of_type, std::span<const std::int64_t> extents)
    : type(of_type) {
  detail::make_zeros(type, extents, storage.head);
}

AnyTensor& AnyTensor::operator=(AnyTensor&& other) noexcept {
  std::swap(type, other.type);
  std::swap(storage, other.storage);
  return *this;
}

std::vector<std::int64_t> AnyTensor::extents() const {
  std::vector<std::int64_t> extents(type.rank);
  for (int dimension = 0; dimension < type.rank; ++dimension) {
    extents[dimension] = storage.axes[dimension].extent;
  }
  return extents;
}

std::span<const std::int64_t> AnyTensor::coordinates(int dimension) const {
  return {static_cast<const std::int64_t*>(storage.axes[dimension].indices),
          static_cast<std::size_t>(size())};
}

std::complex<long double> AnyTensor::value(std::int64_t position) const {
  return detail::with_element_type(type.element, [&]<class T>(T) -> std::complex<long double> {
    const T stored = static_cast<const T*>(storage.head.values)[position];
    if constexpr (detail::is_half(detail::element_type_of<T>())) {
      return static_cast<float>(stored);
    } else {
      return static_cast<std::complex<long double>>(stored);
    }
  });
}

bool is_hypersparse(const AnyTensor& list) {
  const std::int64_t affordable = std::max(std::int64_t{1} << 24U, 16 * list.size());
  return std::ranges::max(list.extents()) > affordable;
}

detail::ElementType narrowest_index(const AnyTensor& tensor) {
  std::vector<std::int64_t> sizes = tensor.extents();
  sizes.push_back(tensor.size());
  return std::ranges::max(sizes) <= std::numeric_limits<std::int32_t>::max()
             ? detail::ElementType::i32
             : detail::ElementType::i64;
}

std::vector<int> used_dimensions(const std::vector<std::int64_t>& extents, int rank) {
  std::vector<int> dimensions(extents.size());
  std::iota(dimensions.begin(), dimensions.end(), 0);
  if (rank == 0 && std::ranges::count(extents, 1) == std::ssize(extents)) {
    return {};
  }
  if (rank == 1 && extents.size() == 2 && (extents[0] == 1 || extents[1] == 1)) {
    return {extents[1] == 1 ? 0 : 1};
  }
  return dimensions;
}

AnyTensor from_list(const AnyTensor& list, std::span<const int> dimensions, std::string_view format,
                    detail::ElementType index) {
  const int rank = static_cast<int>(dimensions.size());
  return from_list(list, dimensions, parse_format(format, rank, list.type.element, index).type);
}

AnyTensor from_list(const AnyTensor& list, std::span<const int> dimensions,
                    const detail::TensorType& type) {
  std::vector<std::int64_t> extents;
  std::vector<detail::Array> coordinates;
  for (const int dimension : dimensions) {
    extents.push_back(list.storage.axes[dimension].extent);
    coordinates.push_back(
        {list.coordinates(dimension).data(), list.size(), detail::ElementType::i64});
  }
  AnyTensor tensor;
  tensor.type = type;
  detail::make_from_entries(tensor.type, extents, coordinates,
                            {list.storage.head.values, list.size(), list.type.element},
                            tensor.storage.head);
  return tensor;
}

AnyTensor as_csr(const AnyTensor& list) {
  return from_list(list, std::array{0, 1}, "csr", narrowest_index(list));
}

AnyTensor reshaped(const AnyTensor& dense, std::span<const std::int64_t> extents) {
  const int rank = static_cast<int>(extents.size());
  AnyTensor result(parse_format("dense", rank, dense.type.element, dense.type.index).type, extents);
  const detail::Descriptor& source = dense.storage.head;
  std::copy_n(static_cast<const char*>(source.values), source.end - source.begin,
              static_cast<char*>(result.storage.head.values));
  return result;
}

} // namespace spardial::cli
