// From a tensor or view to a FROSTT file.
#include "io/line_writer.hpp"
#include "io/stored_matrix.hpp"
#include "io/tns_comments.hpp"
#include "runtime/storage/pack.hpp"

#include <spardial/io.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>
#include <cstddef>
#include <functional>

namespace spardial::io {
namespace {

using detail::Descriptor;
using detail::Point;
using detail::TensorType;

constexpr const char* operation = "write_tns";

/// Takes an entry's coordinates, and the address of the values with the entry's place among them.
using Visit = std::function<void(const Point&, const void* values, std::int64_t position)>;

void for_each_element(int rank, const Descriptor& dense, const Visit& visit) {
  Point point{};
  for (std::int64_t count = 0; count < dense.size; ++count) {
    std::int64_t position = 0;
    for (int dimension = 0; dimension < rank; ++dimension) {
      position += point[dimension] * dense.axis(dimension).stride;
    }
    visit(point, dense.values, position);
    for (int last = rank - 1; last >= 0 && ++point[last] == dense.axis(last).extent; --last) {
      point[last] = 0;
    }
  }
}

void for_each_entry(const TensorType& type, const Descriptor& tensor, const Visit& visit) {
  if (!type.is_sparse()) {
    for_each_element(type.rank, tensor, visit);
  } else if (tensor.layout.unordered) {
    for_each_entry(type, detail::repack(operation, type, tensor, type).descriptor(), visit);
  } else {
    detail::for_each_stored(type, tensor, [&](const Point& point, std::int64_t position) {
      visit(point, tensor.values, position);
    });
  }
}

/// False for -0, which an absent entry would not give back.
template <class T> bool has_no_bits_set(T value) {
  using Bytes = std::array<std::byte, sizeof(T)>;
  return std::bit_cast<Bytes>(value) == Bytes{};
}

} // namespace
} // namespace spardial::io

void spardial::detail::write_tns_from(const std::filesystem::path& path, const TensorType& type,
                                      const Descriptor& tensor) {
  io::LineWriter lines(io::operation, path);
  const Point extents = extents_of(type, tensor);
  lines.write_text(
      fmt::format("{} {}", io::extents_comment, fmt::join(first_of(extents, type.rank), " ")));
  if (is_complex(type.element)) {
    lines.write_text(io::complex_comment);
  }
  const bool keeps_zeros = type.is_sparse();
  with_element_type(type.element, [&]<class T>(T) {
    io::for_each_entry(
        type, tensor, [&](const Point& point, const void* values, std::int64_t position) {
          const T value = static_cast<const T*>(values)[position];
          if (keeps_zeros || !io::has_no_bits_set(value)) {
            lines.write_entry(first_of(point, type.rank), static_cast<io::Printable<T>>(value));
          }
        });
  });
  lines.commit();
}
