#include "io/streams/file_limits.hpp"

#include "storage/levels.hpp"
#include "support/caller.hpp"
#include "support/element_types.hpp"
#include "support/settings.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace spardial::io {
namespace {

constexpr double mebibyte = 1 << 20;
constexpr double free_mebibytes = 512;
constexpr double kibibytes_per_entry = 64;
constexpr double max_expansion = 200;

// An upper bound on the bytes of a tensor's offsets and values. A double cannot overflow here.
double bytes_for(const detail::TensorType& type, std::span<const std::int64_t> extents,
                 std::int64_t entries) {
  double bytes = 0;
  double positions = 1;
  for (int position = 0; position < type.level_count; ++position) {
    const Level level = type.level(position);
    if (type.has_offsets(position)) {
      bytes += positions * static_cast<double>(detail::size_of(type.offset));
    }
    const std::int64_t extent =
        level.part == LevelPart::within ? level.block : extents[level.dimension] / level.block;
    // Loops and results follow the other extents of an empty tensor too.
    positions *= static_cast<double>(std::max<std::int64_t>(extent, 1));
    if (level.kind != LevelKind::dense && level.kind != LevelKind::two_of_four) {
      positions = std::min(positions, static_cast<double>(entries));
    }
  }
  return bytes + (positions * static_cast<double>(detail::size_of(type.element)));
}

} // namespace

void check_claimed_shape(std::string_view label, const detail::TensorType& type,
                         std::span<const std::int64_t> extents, std::int64_t entries) {
  const double needed = bytes_for(type, extents, entries) / mebibyte;
  if (needed > free_mebibytes + (kibibytes_per_entry / 1024 * static_cast<double>(entries)) &&
      detail::settings().file_limits) {
    throw LimitError(fmt::format(
        "{}: the shape {} may take {:.0f} MiB of memory in this format for {} entries, but the "
        "limit is {} MiB plus {} KiB for each entry; if the shape is right, {}set "
        "SPARDIAL_FILE_LIMITS=off",
        label, detail::describe_extents(extents), needed, entries, free_mebibytes,
        kibibytes_per_entry,
        in_callers_terms("read the file into a CooMatrix or CooTensor, or ", "")));
  }
}

void check_expansion(std::string_view label, std::uint64_t packed, std::uint64_t unpacked) {
  if (static_cast<double>(unpacked) >
          (free_mebibytes * mebibyte) + (max_expansion * static_cast<double>(packed)) &&
      detail::settings().file_limits) {
    throw LimitError(fmt::format("{}: {} compressed bytes unpack to {}, but the limit is {} MiB "
                                 "plus {} times their size; if the file is right, store it "
                                 "uncompressed, or set SPARDIAL_FILE_LIMITS=off",
                                 label, packed, unpacked, free_mebibytes, max_expansion));
  }
}

} // namespace spardial::io
