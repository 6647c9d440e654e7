#include "io/entries/stored_entries.hpp"

#include "storage/pack.hpp"

#include <algorithm>

namespace spardial::io {
namespace {

void for_each_element(const detail::TensorType& type, const detail::Descriptor& dense,
                      const EntryVisitor& visit) {
  const detail::ValueArray values(dense.values, type.element);
  detail::Point point{};
  for (std::int64_t count = 0; count < dense.size; ++count) {
    std::int64_t position = 0;
    for (int dimension = 0; dimension < type.rank; ++dimension) {
      position += point[dimension] * dense.axis(dimension).stride;
    }
    // Zero is tested by its bits, since an absent entry would not give -0 back.
    const auto* const value = static_cast<const char*>(values[position]);
    if (std::any_of(value, value + detail::size_of(type.element), std::identity())) {
      visit(point, value);
    }
    for (int last = type.rank - 1; last >= 0 && ++point[last] == dense.axis(last).extent; --last) {
      point[last] = 0;
    }
  }
}

} // namespace

void for_each_entry(const char* operation, const detail::TensorType& type,
                    const detail::Descriptor& tensor, const EntryVisitor& visit) {
  if (!type.is_sparse()) {
    for_each_element(type, tensor, visit);
  } else if (tensor.layout.unordered) {
    for_each_entry(operation, type, detail::repack(operation, type, tensor, type).descriptor(),
                   visit);
  } else {
    const detail::ValueArray values(tensor.values, type.element);
    detail::for_each_stored(type, tensor, [&](const detail::Point& point, std::int64_t position) {
      visit(point, values[position]);
    });
  }
}

} // namespace spardial::io
