#include "ir/lift/argument_store.hpp"

#include <cmath>
#include <cstring>
#include <limits>

namespace spardial::detail {

Layout owned_layout(const TensorType& type) {
  const bool has_strides = type.rank > 0 && !type.is_sparse();
  return {static_cast<std::int8_t>(has_strides ? type.level(type.rank - 1).dimension : -1)};
}

template <class T> Descriptor& ArgumentStore::hold(T value) {
  Item& item = items_.emplace_back();
  item.descriptor.head.values = std::memcpy(item.number.data(), &value, sizeof(value));
  item.descriptor.head.size = 1;
  return item.descriptor.head;
}

Descriptor& ArgumentStore::tensor(std::span<const std::int64_t> extents, Layout layout,
                                  std::int64_t entries) {
  RankedDescriptor<max_rank>& made = items_.emplace_back().descriptor;
  made.head.layout = layout;
  made.head.size = entries;
  for (std::size_t dimension = 0; dimension < extents.size(); ++dimension) {
    made.axes[dimension].extent = extents[dimension];
  }
  return made.head;
}

Descriptor& ArgumentStore::number(ElementType type, double value) {
  return with_element_type(type, [&]<class T>(T /*zero*/) -> Descriptor& {
    if constexpr (std::integral<T>) {
      using Limits = std::numeric_limits<T>;
      // By way of a signed integer, so that a negative number wraps into an unsigned type.
      const bool fits = std::abs(value) < 0x1p63;
      return hold(fits ? static_cast<T>(static_cast<std::int64_t>(value))
                       : (value > 0 ? Limits::max() : Limits::min()));
    } else {
      return hold(convert_number<T>(value));
    }
  });
}

Descriptor& ArgumentStore::range(std::int64_t first, std::int64_t extent) {
  Descriptor& made = hold(first);
  items_.back().descriptor.axes[0].extent = extent;
  return made;
}

Descriptor& ArgumentStore::text(std::string characters) {
  Item& item = items_.emplace_back();
  item.text = std::move(characters);
  item.descriptor.head.values = item.text.data();
  item.descriptor.head.size = std::ssize(item.text);
  return item.descriptor.head;
}

} // namespace spardial::detail
