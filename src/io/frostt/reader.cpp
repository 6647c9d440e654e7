// Reads a FROSTT file into a tensor, which is made only after the last line is read.
#include "io/frostt/reader.hpp"

#include "io/entries/entry_lists.hpp"
#include "io/entries/large_integers.hpp"
#include "io/entries/read_target.hpp"
#include "io/frostt/body.hpp"
#include "storage/owned_tensor.hpp"
#include "support/caller.hpp"

#include <spardial/io.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <new>
#include <vector>

namespace spardial::io {
namespace {

template <class T>
void read_tns_entries(TnsBody& body, const LineReader& lines, detail::ReadTarget& target,
                      ShapeFrom shape_from, LargeIntegers& large) {
  std::vector<CoordinateList> coordinates;
  for (const std::int64_t extent : body.extents()) {
    coordinates.emplace_back(body.has_stated_extents() ? extent
                                                       : std::numeric_limits<std::int64_t>::max());
  }
  ValueList<T> values;
  while (body.advance()) {
    for (std::size_t dimension = 0; dimension < coordinates.size(); ++dimension) {
      coordinates[dimension].add(body.coordinate(dimension));
    }
    large.record(body.value_word(), values.size());
    values.add(body.value<T>());
  }

  std::vector<detail::Array> arrays(coordinates.size());
  std::ranges::transform(coordinates, arrays.begin(), &CoordinateList::as_array);
  const std::optional<AnyValues> exact = large.restore(values.as_array(), target);
  make_from_file(lines.label(), body.extents(), arrays,
                 exact ? exact->as_array() : values.as_array(), target, shape_from);
}

} // namespace

void read_tns(LineReader& lines, std::span<const std::int64_t> extents,
              detail::ReadTarget& target) {
  LargeIntegers large(target);
  TnsBody body(lines, target, extents);
  settle_type(target, static_cast<int>(body.extents().size()),
              body.is_complex() ? detail::ElementType::c128 : detail::ElementType::f64);
  if (body.has_stated_extents()) {
    detail::check_extents(lines.label().c_str(), target.type, body.extents());
  }
  try {
    detail::with_element_type(target.type.element, [&]<class T>(T) {
      read_tns_entries<T>(body, lines, target,
                          extents.empty() ? ShapeFrom::file : ShapeFrom::caller, large);
    });
  } catch (const std::bad_alloc&) {
    throw LimitError(fmt::format("{}: the {} tensor does not fit in memory; {}", lines.label(),
                                 detail::describe_extents(body.extents()), advise_less_memory()));
  }
}

} // namespace spardial::io

void spardial::detail::read_tns_into(const std::filesystem::path& path, const TensorType& type,
                                     std::span<const std::int64_t> extents, Descriptor& tensor) {
  ReadTarget target{tensor, type};
  io::LineReader lines("read_tns", path);
  io::read_tns(lines, extents, target);
}
