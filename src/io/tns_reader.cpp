// From a FROSTT file to a tensor, which is made only after the last line is read.
#include "io/entry_lists.hpp"
#include "io/messages.hpp"
#include "io/tns_body.hpp"
#include "runtime/storage/owned_tensor.hpp"

#include <spardial/io.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <new>
#include <vector>

namespace spardial::io {
namespace {

template <class T>
void read_entries(TnsBody& body, const LineReader& lines, const detail::TensorType& type,
                  detail::Descriptor& tensor) {
  constexpr std::size_t capacity = 4096;
  std::vector<CoordinateList> coordinates;
  for (const std::int64_t extent : body.extents()) {
    coordinates.emplace_back(
        body.has_stated_extents() ? extent : std::numeric_limits<std::int64_t>::max(), capacity);
  }
  ValueList<T> values(capacity);
  while (body.advance()) {
    for (std::size_t dimension = 0; dimension < coordinates.size(); ++dimension) {
      coordinates[dimension].add(body.coordinate(dimension));
    }
    values.add(body.value<T>());
  }

  std::vector<detail::Array> arrays(coordinates.size());
  std::ranges::transform(coordinates, arrays.begin(), &CoordinateList::as_array);
  detail::check_extents(lines.label().c_str(), type, body.extents());
  try {
    detail::make_from_entries(type, body.extents(), arrays, values.as_array(), tensor);
  } catch (const LimitError& error) {
    throw LimitError(relabel(error.what(), lines.label()));
  } catch (const StructureError& error) {
    throw StructureError(relabel(error.what(), lines.label()));
  }
}

} // namespace
} // namespace spardial::io

void spardial::detail::read_tns_into(const std::filesystem::path& path, const TensorType& type,
                                     std::span<const std::int64_t> extents, Descriptor& tensor) {
  io::LineReader lines("read_tns", path);
  io::TnsBody body(lines, type, extents);
  if (body.has_stated_extents()) {
    check_extents(lines.label().c_str(), type, body.extents());
  }
  try {
    with_element_type(type.element,
                      [&]<class T>(T) { io::read_entries<T>(body, lines, type, tensor); });
  } catch (const std::bad_alloc&) {
    throw LimitError(fmt::format("{}: the {} tensor does not fit in memory; use a sparser format "
                                 "or narrower types",
                                 lines.label(), describe_extents(body.extents())));
  }
}
