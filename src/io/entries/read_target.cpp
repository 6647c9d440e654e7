#include "io/entries/read_target.hpp"

#include "io/streams/file_limits.hpp"
#include "storage/owned_tensor.hpp"
#include "support/caller.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace spardial::io {

void settle_type(detail::ReadTarget& target, int rank, detail::ElementType element, bool is_dense) {
  using Choice = detail::ReadTarget::Levels;
  detail::TensorType& type = target.type;
  if (target.may_widen) {
    type.element = std::max(type.element, element);
  }
  if (target.levels == Choice::as_given) {
    return;
  }
  type = {type.element};
  type.rank = type.level_count = rank;
  const bool is_list = !is_dense || target.levels == Choice::list;
  const LevelKind first = rank == 1 ? LevelKind::compressed : LevelKind::repeated;
  for (int dimension = 0; dimension < rank; ++dimension) {
    const LevelKind kind = dimension == 0 ? first : LevelKind::singleton;
    type.levels[dimension] = {is_list ? kind : LevelKind::dense, dimension};
  }
  if (is_list) {
    type.index = type.offset = detail::ElementType::i64;
  }
}

void make_from_file(const std::string& label, std::span<const std::int64_t> extents,
                    std::span<const detail::Array> coordinates, detail::Array values,
                    detail::ReadTarget& target, ShapeFrom shape_from) {
  const detail::TensorType& type = target.type;
  if (type.rank == 1 && extents.size() == 2 && (extents[0] == 1 || extents[1] == 1)) {
    const std::size_t kept = extents[1] == 1 ? 0 : 1;
    extents = extents.subspan(kept, 1);
    coordinates = coordinates.subspan(kept, 1);
  }
  if (type.rank != std::ssize(extents)) {
    throw ShapeError(fmt::format("{}: the file's shape is {}, but the tensor's rank is {}; read it "
                                 "into a tensor of rank {}",
                                 label, detail::describe_extents(extents), type.rank,
                                 extents.size()));
  }
  detail::check_extents(label.c_str(), type, extents);
  if (shape_from == ShapeFrom::file) {
    check_claimed_shape(label, type, extents, values.size);
  }
  try {
    detail::make_from_entries(type, extents, coordinates, values, target.tensor);
  } catch (const LimitError& error) {
    const std::string message = relabel(error.what(), label);
    // The command's lists have 64-bit indices, so only a sum of values can be too large.
    throw LimitError(caller_is_command()
                         ? message.substr(0, message.rfind(';')) + "; use a wider --type"
                         : message);
  } catch (const StructureError& error) {
    throw StructureError(relabel(error.what(), label));
  }
}

} // namespace spardial::io
