// The blocks' numbers are converted as the values of a plain matrix. That gives their order in the
// result, in which they are then copied whole, or spread over the lines of CSR or CSC.
#include "storage/convert_blocks.hpp"
#include "storage/convert_matrix.hpp"
#include "storage/shares.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace spardial::detail {
namespace {

constexpr double work_per_block_value = 0.7;

// Calls `function` with a common width of blocks as a constant, or else with 0.
template <class Function> auto with_block_width(std::int64_t width, const Function& function) {
  switch (width) {
  case 2:
    return function(std::integral_constant<std::int64_t, 2>{});
  case 3:
    return function(std::integral_constant<std::int64_t, 3>{});
  case 4:
    return function(std::integral_constant<std::int64_t, 4>{});
  case 5:
    return function(std::integral_constant<std::int64_t, 5>{});
  case 6:
    return function(std::integral_constant<std::int64_t, 6>{});
  default:
    return function(std::integral_constant<std::int64_t, 0>{});
  }
}

// The blocks of a matrix, each read as lines along one dimension.
struct BlockLines {
  const std::byte* values;
  /// The number of the stored block at each place of the result, or null if they are the same.
  const std::int64_t* order;
  std::int64_t blocks;
  std::int64_t lines;
  std::int64_t width;
  /// Whether the values of a line lie apart, with those of the other lines between them.
  bool is_transposed;
};

// Where lines go. Each is contiguous there. Strides count values.
struct LineTarget {
  void* values;
  std::int64_t block_stride;
  std::int64_t line_stride;
};

// A constant of 0 stands for a size that is known only at run time.
template <std::int64_t Size, std::int64_t Width, std::int64_t Lines, bool IsTransposed>
void copy_lines(const BlockLines& given, PositionRange blocks, LineTarget target) {
  constexpr std::int64_t blocks_ahead = 8;
  const BlockLines source = given;
  const std::int64_t width = Width > 0 ? Width : source.width;
  const std::int64_t lines = Lines > 0 ? Lines : source.lines;
  const std::int64_t block_bytes = lines * width * Size;
  auto* first = static_cast<std::byte*>(target.values);
  for (std::int64_t block = blocks.begin; block < blocks.end; ++block) {
    const std::byte* from = source.values + (block * block_bytes);
    if (source.order != nullptr) {
      from = source.values + (source.order[block] * block_bytes);
      const std::int64_t later = source.order[std::min(block + blocks_ahead, source.blocks - 1)];
      for (std::int64_t byte = 0; byte < block_bytes; byte += alignment) {
        __builtin_prefetch(source.values + (later * block_bytes) + byte);
      }
    }
    for (std::int64_t line = 0; line < lines; ++line) {
      std::byte* const to = first + (line * target.line_stride * Size);
      if constexpr (IsTransposed) {
        for (std::int64_t k = 0; k < width; ++k) {
          std::memcpy(to + (k * Size), from + ((line + (k * lines)) * Size), Size);
        }
      } else {
        std::memcpy(to, from + (line * width * Size), width * Size);
      }
    }
    first += target.block_stride * Size;
  }
}

using CopyLines = void (*)(const BlockLines& source, PositionRange blocks, LineTarget target);

template <std::int64_t Size, std::int64_t Width, std::int64_t Lines>
CopyLines copier_for(bool is_transposed) {
  return is_transposed ? copy_lines<Size, Width, Lines, true>
                       : copy_lines<Size, Width, Lines, false>;
}

// Only common cases get code of their own. A loop over lines costs much only if they are short.
CopyLines line_copier(ElementType element, const BlockLines& source) {
  return with_value_size(size_of(element), [&]<class Size>(Size) {
    return with_block_width(source.width, [&]<class Width>(Width) {
      constexpr std::int64_t width = Size::value >= 4 ? Width::value : 0;
      constexpr std::int64_t lines = width <= 3 ? width : 0;
      return source.lines == lines ? copier_for<Size::value, width, lines>(source.is_transposed)
                                   : copier_for<Size::value, width, 0>(source.is_transposed);
    });
  });
}

// Writes the indices of a band of blocks, which are the same in each of its lines.
template <std::int64_t Width, class Index>
void spread_indices(IntegerReader block_indices, PositionRange blocks, const BlockLines& source,
                    Index* to) {
  constexpr std::int64_t max_recomputed = 32;
  const std::int64_t width = Width > 0 ? Width : source.width;
  const std::int64_t lines = source.lines;
  const std::int64_t length = blocks.size() * width;
  // A call to copy a short line costs more than working it out again.
  const std::int64_t computed = length <= max_recomputed ? lines : 1;
  Index* next = to;
  for (std::int64_t line = 0; line < computed; ++line) {
#pragma GCC unroll 1
    for (std::int64_t block = blocks.begin; block < blocks.end; ++block, next += width) {
      const auto first = static_cast<Index>(block_indices[block] * width);
      for (std::int64_t k = 0; k < width; ++k) {
        next[k] = first + static_cast<Index>(k);
      }
    }
  }
  for (std::int64_t line = computed; line < lines; ++line) {
    std::copy_n(to, length, to + (line * length));
  }
}

// A block matrix, with its pattern sorted in the result's orientation.
struct OrderedBlocks {
  MatrixArrays pattern;
  const std::int64_t* order;
  BlockShape shape;
  const void* values;
  Point extents;

  [[nodiscard]] BlockLines lines_along(int dimension) const {
    return {static_cast<const std::byte*>(values),
            order,
            pattern.count,
            shape.extents[1 - dimension],
            shape.extents[dimension],
            shape.strides[dimension] != 1};
  }
};

OwnedTensor copy_blocks(const WantedMatrix& destination, const OrderedBlocks& blocks) {
  const MatrixArrays& pattern = blocks.pattern;
  const std::int64_t area = blocks.shape.area();
  OwnedTensor result = destination.blank(blocks.extents);
  copy_integers(result.allocate_indices(1, pattern.count), pattern.inner, pattern.count);
  copy_integers(result.allocate_offsets(1, pattern.segments), pattern.offsets,
                pattern.segments + 1);
  const ValueArray values = result.allocate_values(pattern.count * area);
  const BlockLines source = blocks.lines_along(destination.type.level(3).dimension);
  const CopyLines copy = line_copier(destination.type.element, source);
  for_each_share(pattern.count, work_per_block_value * static_cast<double>(area),
                 [&](PositionRange own) {
                   copy(source, own, {values[own.begin * area], area, source.width});
                 });
  return result;
}

// Makes CSR or CSC, which keeps the zeros in the blocks.
OwnedTensor spread_blocks(const WantedMatrix& destination, const OrderedBlocks& blocks) {
  const MatrixArrays& pattern = blocks.pattern;
  const std::int64_t area = blocks.shape.area();
  const BlockLines source = blocks.lines_along(1 - pattern.outer_dimension);
  const CopyLines copy = line_copier(destination.type.element, source);
  OwnedTensor result = destination.blank(blocks.extents);
  const IntegerWriter indices = result.allocate_indices(1, pattern.count * area);
  const IntegerWriter offsets = result.allocate_offsets(1, pattern.segments * source.lines);
  const ValueArray values = result.allocate_values(pattern.count * area);
  offsets.set(0, 0);
  const auto spread = [&](PositionRange segments) {
    constexpr std::int64_t max_prefetched = 512;
    const std::int64_t step = alignment / size_of(destination.type.element);
    std::int64_t fetched = 0;
    for (std::int64_t segment = segments.begin; segment < segments.end; ++segment) {
      const PositionRange own{pattern.offsets[segment], pattern.offsets[segment + 1]};
      const std::int64_t first = own.begin * area;
      const std::int64_t length = own.size() * source.width;
      // Several short lines are written at once, which hides from the hardware where they go next.
      const std::int64_t ahead = std::min((own.end * area) + max_prefetched, pattern.count * area);
      for (fetched = std::max(fetched, own.end * area); fetched < ahead; fetched += step) {
        __builtin_prefetch(values[fetched], 1);
      }
      indices.from(first).visit([&](auto* to) {
        with_block_width(source.width, [&](auto width) {
          spread_indices<width>(pattern.inner, own, source, to);
        });
      });
      for (std::int64_t line = 1; line <= source.lines; ++line) {
        offsets.set((segment * source.lines) + line, first + (line * length));
      }
      copy(source, own, {values[first], source.width, length});
    }
  };
  for_each_share_of_segments(pattern.offsets, pattern.segments,
                             work_per_block_value * static_cast<double>(area), spread);
  return result;
}

// Converts the pattern to the destination's orientation, with the blocks' numbers for its values.
std::optional<OwnedTensor> order_blocks(const WantedMatrix& destination, MatrixArrays pattern) {
  const WorkArray<std::int64_t> numbers(pattern.count, destination.source);
  for_each_share(pattern.count, 0.3, [&](PositionRange own) {
    std::iota(numbers.data() + own.begin, numbers.data() + own.end, own.begin);
  });
  pattern.values = {numbers.data(), ElementType::i64};
  WantedMatrix of_numbers = destination.interim(OuterForm::dense, pattern.count);
  of_numbers.type.element = ElementType::i64;
  return convert_matrix(of_numbers, pattern);
}

} // namespace

std::optional<OwnedTensor> convert_from_blocks(const WantedMatrix& destination,
                                               const TensorType& type, const Descriptor& matrix) {
  const BlockShape shape(type);
  OrderedBlocks blocks{arrays_of(type, matrix), nullptr, shape, matrix.values,
                       extents_of(type, matrix)};
  blocks.pattern.count = matrix.size / shape.area();
  blocks.pattern.extents[0] /= shape.extents[0];
  blocks.pattern.extents[1] /= shape.extents[1];

  const TensorType& wanted = destination.type;
  const int outer = wanted.level(0).dimension;
  const bool keeps_blocks = wanted.is_blocked() && BlockShape(wanted).extents == shape.extents;
  if (matrix.layout.windowed || blocks.pattern.offsets[0] != 0 ||
      (!keeps_blocks && !wanted.is_segmented() && dwarfs(blocks.extents[outer], matrix.size))) {
    return std::nullopt;
  }
  WantedMatrix next =
      keeps_blocks ? destination : destination.interim(OuterForm::dense, matrix.size);
  if (!keeps_blocks && blocks.extents[1 - outer] - 1 > largest_value(wanted.index)) {
    // The indices of other blocks need not hold a whole coordinate.
    next.type.index = ElementType::i64;
  }

  const bool is_in_order = blocks.pattern.outer_dimension == outer && is_ordered(blocks.pattern);
  const auto ordered = is_in_order ? std::nullopt : order_blocks(next, blocks.pattern);
  if (!is_in_order) {
    if (!ordered || ordered->descriptor().size < blocks.pattern.count) {
      return std::nullopt;
    }
    blocks.pattern = arrays_of(*ordered);
    blocks.order = static_cast<const std::int64_t*>(ordered->descriptor().values);
  }
  if (keeps_blocks) {
    return copy_blocks(destination, blocks);
  }
  if (wanted.is_blocked()) {
    const OwnedTensor plain = spread_blocks(next, blocks);
    return convert_to_blocks(destination, plain.type(), plain.descriptor());
  }
  check_entry_count(destination.operation, wanted, matrix.size);
  return change_outer_form(destination, spread_blocks(next, blocks));
}

} // namespace spardial::detail
