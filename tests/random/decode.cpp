#include "decode.hpp"

#include <string>

namespace random_test {
namespace {

using spardial::Level;
using spardial::LevelKind;
using spardial::LevelPart;

// Far above any case's, so that a wild extent is reported and not allocated.
constexpr std::int64_t largest_extent = 100'000;

void require(bool holds, const char* fault, int level = -1) {
  if (!holds) {
    throw Failure(level < 0 ? fault : fault + (" at level " + std::to_string(level)));
  }
}

std::int64_t integer_at(const void* array, ElementType type, std::int64_t position) {
  require(array != nullptr, "an array of offsets or indices is missing");
  const Real value =
      load(type, static_cast<const std::byte*>(array) + (position * bytes_of(type))).real();
  require(value >= 0 && value < 1e9L, "an offset or an index is negative or huge");
  return static_cast<std::int64_t>(value);
}

class Decoder {
public:
  explicit Decoder(const Tensor& tensor)
      : type_(tensor.type()), head_(tensor.descriptor().head), axes_(tensor.descriptor().axes),
        is_owned_(!tensor.is_view()) {}

  Decoded decode() {
    Point extents;
    for (int k = 0; k < type_.rank; ++k) {
      extents.push_back(axes_[k].extent);
      require(extents.back() >= 0 && extents.back() < largest_extent, "an extent is wild");
    }
    result_.values = Values(extents, type_.is_sparse());
    if (type_.is_sparse()) {
      walk(0, 0);
    } else {
      read_dense();
    }
    require(type_.rank == 0 || head_.size == std::ssize(result_.addresses),
            "the descriptor's size is not the number of stored values");
    if (is_owned_) {
      check_owned();
    }
    return std::move(result_);
  }

private:
  void read(const Point& point, std::int64_t position) {
    require(head_.values != nullptr, "the values are missing");
    std::byte* address = static_cast<std::byte*>(head_.values) +
                         (position * static_cast<std::int64_t>(bytes_of(type_.element)));
    result_.values[point] = exactly(load(type_.element, address));
    result_.addresses.push_back(address);
  }

  void read_dense() {
    std::int64_t stride = 1;
    for (int level = type_.rank - 1; is_owned_ && head_.size > 0 && level >= 0; --level) {
      const auto& axis = axes_[type_.level(level).dimension];
      require(axis.stride == stride, "the stride is not the format's", level);
      stride *= axis.extent;
    }
    for_each_point(result_.values.extents, [&](const Point& point) {
      std::int64_t position = 0;
      for (std::size_t k = 0; k < point.size(); ++k) {
        position += point[k] * axes_[k].stride;
      }
      read(point, position);
    });
  }

  void read_sparse(std::int64_t position) {
    // Sorted and unique at every level is the same as paths that rise.
    require(last_path_ < path_, "the indices are unsorted or repeated");
    last_path_ = path_;
    Point point(type_.rank);
    for (int k = 0; k < type_.level_count; ++k) {
      const Level level = type_.level(k);
      point[level.dimension] += path_[k] * (level.part == LevelPart::blocks ? level.block : 1);
    }
    read(point, position);
  }

  [[nodiscard]] std::int64_t extent_of(Level level) const {
    return level.part == LevelPart::within ? level.block
                                           : axes_[level.dimension].extent / level.block;
  }

  [[nodiscard]] std::pair<std::int64_t, std::int64_t> children(int k, std::int64_t parent) const {
    const Level level = type_.level(k);
    if (type_.has_offsets(k)) {
      const std::int64_t begin = integer_at(axes_[k].offsets, type_.offset, parent);
      const std::int64_t end = head_.layout.windowed
                                   ? begin + integer_at(axes_[k].counts, type_.offset, parent)
                                   : integer_at(axes_[k].offsets, type_.offset, parent + 1);
      require(begin <= end, "the offsets decrease", k);
      require(!is_owned_ || parent > 0 || begin == 0, "the first offset is not 0", k);
      return {begin, end};
    }
    switch (level.kind) {
    case LevelKind::dense:
      return {parent * extent_of(level), (parent + 1) * extent_of(level)};
    case LevelKind::singleton:
      return {parent, parent + 1};
    case LevelKind::two_of_four:
      return {2 * parent, 2 * (parent + 1)};
    default:
      return {0, head_.size};
    }
  }

  void walk(int k, std::int64_t parent) {
    if (k == type_.level_count) {
      read_sparse(parent);
      return;
    }
    const Level level = type_.level(k);
    const bool is_dense = level.kind == LevelKind::dense;
    const auto [begin, end] = children(k, parent);
    std::int64_t previous = -1;
    for (std::int64_t position = begin; position < end; ++position) {
      const std::int64_t index =
          is_dense ? position - begin
                   : integer_at(axes_[k].indices, type_.index, position) - axes_[k].origin;
      require(index >= 0 && index < extent_of(level), "an index is out of range", k);
      require(index > previous || level.kind == LevelKind::repeated,
              "the indices are unsorted or repeated", k);
      previous = index;
      const std::size_t entries = result_.addresses.size();
      path_.push_back(index);
      walk(k + 1, position);
      path_.pop_back();
      require(is_dense || result_.addresses.size() > entries, "an index has no entry below it", k);
    }
  }

  void check_owned() const {
    const spardial::detail::Layout& layout = head_.layout;
    require(!layout.windowed && !layout.unordered && !layout.has_repeats,
            "an owned tensor has the layout of a view");
    require(layout.unit_dimension < 0 || axes_[layout.unit_dimension].stride == 1,
            "the stride of the unit dimension is not 1");
    if (head_.size > 0) {
      const auto start = reinterpret_cast<std::uintptr_t>(head_.values);
      require(start % 64 == 0, "the values are not aligned to 64 bytes");
      require(head_.begin <= start && head_.end >= start + (head_.size * bytes_of(type_.element)),
              "the descriptor's range of addresses does not cover the values");
    }
  }

  const TensorType& type_;
  const Descriptor& head_;
  const decltype(FullDescriptor::axes)& axes_;
  bool is_owned_;
  Point path_;
  Point last_path_;
  Decoded result_;
};

} // namespace

Decoded decode(const Tensor& tensor) { return Decoder(tensor).decode(); }

} // namespace random_test
