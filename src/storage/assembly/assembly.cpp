// The inspection behind an Assembler: which triplets each stored value sums.
#include "storage/matrix_arrays.hpp"
#include "storage/pack.hpp"
#include "storage/validate.hpp"

#include <spardial/assembly.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>

namespace spardial::detail {
namespace {

constexpr const char* assembler_name = "Assembler";

bool have_equal_integers(IntegerReader a, IntegerReader b, std::int64_t count) {
  std::atomic<bool> differ{false};
  for_each_share(count, 0.1, [&](PositionRange own) {
    const bool are_equal = a.visit([&](const auto* left) {
      return b.visit([&](const auto* right) {
        return std::equal(left + own.begin, left + own.end, right + own.begin);
      });
    });
    differ = differ || !are_equal;
  });
  return !differ;
}

bool have_one_pattern(const TensorType& type, const Descriptor& a, const Descriptor& b) {
  bool same = a.size == b.size && extents_of(type, a) == extents_of(type, b) && !b.layout.windowed;
  for (int level = 0; same && level < type.level_count; ++level) {
    const Axis& left = a.axis(level);
    const Axis& right = b.axis(level);
    // Equal offsets give the level one size in both.
    same = (!type.has_offsets(level) ||
            have_equal_integers({left.offsets, type.offset}, {right.offsets, type.offset},
                                level_size(type, a, level - 1) + 1)) &&
           (type.level(level).kind == LevelKind::dense ||
            have_equal_integers({left.indices, type.index}, {right.indices, type.index},
                                level_size(type, a, level)));
  }
  return same;
}

/// The triplets' pattern in one format, and the sources of its values.
struct Ordered {
  /// `place_of(k)` gives the value that triplet k belongs to.
  Ordered(OwnedTensor own_pattern, std::int64_t triplets, const auto& place_of)
      : pattern(std::move(own_pattern)),
        sources(assembler_name, sources_type(std::max(triplets, pattern.descriptor().size)),
                {pattern.descriptor().size, triplets}, Source::heap) {
    const std::int64_t values = pattern.descriptor().size;
    const IntegerWriter offsets = sources.allocate_offsets(1, values);
    const IntegerWriter indices = sources.allocate_indices(1, triplets);
    std::memset(sources.allocate_values(triplets)[0], 1, static_cast<std::size_t>(triplets));
    // A counting sort that keeps the triplets of one value in their order.
    offsets.visit([&]<class Offset>(Offset* ends) {
      std::fill_n(ends, values + 1, 0);
      for (std::int64_t k = 0; k < triplets; ++k) {
        ++ends[place_of(k)];
      }
      std::inclusive_scan(ends, ends + values + 1, ends);
      for (std::int64_t k = triplets; k-- > 0;) {
        indices.set(--ends[place_of(k)], k);
      }
    });
    const Descriptor& made = sources.descriptor();
    order = {{made, {made.axis(0), made.axis(1)}}, !offsets.is_narrow()};
  }

  static TensorType sources_type(std::int64_t size) {
    return size > largest_value(ElementType::i32) ? tensor_type<bool, Csr<std::int64_t>>
                                                  : tensor_type<bool, Csr<>>;
  }

  OwnedTensor pattern;
  OwnedTensor sources;
  AssemblyOrder order;
  /// The same in another format.
  std::atomic<Ordered*> next{nullptr};
};

Ordered sort_triplets(const Point& extents, const std::array<Array, 2>& lists) {
  const std::int64_t count = lists[0].size;
  // Offsets for every row must not dwarf the triplets.
  TensorType type =
      dwarfs(extents[0], count) ? tensor_type<bool, Csf<2>> : tensor_type<bool, Csr<>>;
  if (std::max({extents[0], extents[1], count}) > largest_value(ElementType::i32)) {
    type.index = type.offset = ElementType::i64;
  }
  check_extents(assembler_name, type, first_of(extents, 2));
  if (lists[1].size != count) {
    throw StructureError(fmt::format("{}: there are {} row indices, but {} column indices",
                                     assembler_name, count, lists[1].size));
  }
  const WorkArray<bool> ones(count, Source::heap);
  std::fill_n(ones.data(), count, true);
  const Array values{ones.data(), count, ElementType::boolean};
  check_entry_lists(assembler_name, first_of(extents, 2), lists, values, true);
  OwnedTensor pattern(assembler_name, type, extents, Source::heap);
  make_from_entries(type, first_of(extents, 2), lists, values, pattern.descriptor());

  const WorkArray<std::int64_t> places(count, Source::heap);
  const IntegerReader rows(lists[0].data, lists[0].type);
  const IntegerReader cols(lists[1].data, lists[1].type);
  for_each_share(count, 8, [&](PositionRange own) {
    for (std::int64_t k = own.begin; k < own.end; ++k) {
      places[k] = find_stored(type, pattern.descriptor(), {rows[k], cols[k]});
    }
  });
  return {std::move(pattern), count, [&](std::int64_t k) { return places[k]; }};
}

// A matrix whose values are their own numbers shows where a conversion puts each. The fill of a
// block stays 0.
std::unique_ptr<Ordered> reorder(const Ordered& first, const TensorType& wanted) {
  const Descriptor& source = first.pattern.descriptor();
  const WorkArray<std::int64_t> numbers(source.size, Source::heap);
  std::iota(numbers.data(), numbers.data() + source.size, 1);
  RankedDescriptor<2> numbered{source, {source.axis(0), source.axis(1)}};
  numbered.head.values = numbers.data();
  const OwnedTensor moved =
      repack(assembler_name, first.pattern.type().with_element(ElementType::i64), numbered.head,
             wanted.with_element(ElementType::i64));

  const Descriptor& sources = first.sources.descriptor();
  const IntegerReader listed(sources.axis(1).indices, first.sources.type().index);
  const WorkArray<std::int64_t> places(sources.size, Source::heap);
  for (std::int64_t place = 0; place < moved.descriptor().size; ++place) {
    if (const std::int64_t number =
            static_cast<const std::int64_t*>(moved.descriptor().values)[place];
        number > 0) {
      const PositionRange own = children_of(first.sources.type(), sources, 1, number - 1);
      for (std::int64_t entry = own.begin; entry < own.end; ++entry) {
        places[listed[entry]] = place;
      }
    }
  }
  OwnedTensor pattern(assembler_name, wanted, extents_of(wanted, source), Source::heap);
  pattern.copy_pattern(moved.type(), moved.descriptor(), copy_bytes);
  pattern.allocate_values(moved.descriptor().size);
  return std::make_unique<Ordered>(std::move(pattern), sources.size,
                                   [&](std::int64_t k) { return places[k]; });
}

} // namespace

class Assembly {
public:
  Assembly(const Point& extents, const std::array<Array, 2>& lists)
      : first_(sort_triplets(extents, lists)) {}
  Assembly(const Assembly&) = delete;
  Assembly& operator=(const Assembly&) = delete;

  ~Assembly() {
    for (const Ordered* own = first_.next; own != nullptr;) {
      delete std::exchange(own, own->next);
    }
  }

  [[nodiscard]] std::int64_t triplets() const { return first_.sources.descriptor().size; }

  /// A format is added to the list when it is first asked for, without a lock.
  const Ordered& in_format(const TensorType& type) const {
    const TensorType wanted = type.with_element(ElementType::boolean);
    Ordered* own = &first_;
    while (own->pattern.type() != wanted) {
      Ordered* next = own->next;
      if (next == nullptr) {
        std::unique_ptr<Ordered> made = reorder(first_, wanted);
        if (own->next.compare_exchange_strong(next, made.get())) {
          next = made.release();
        }
      }
      own = next;
    }
    return *own;
  }

private:
  mutable Ordered first_;
};

std::shared_ptr<const Assembly> make_assembly(std::int64_t rows, std::int64_t cols,
                                              Array row_indices, Array col_indices) {
  return std::make_shared<const Assembly>(Point{rows, cols}, std::array{row_indices, col_indices});
}

void check_value_count(const Assembly& assembly, std::int64_t count) {
  if (count != assembly.triplets()) {
    throw ShapeError(fmt::format("assemble: there are {} values, but the assembler has {} triplets",
                                 count, assembly.triplets()));
  }
}

const AssemblyOrder& assembly_order(const Assembly& assembly, const TensorType& type) {
  return assembly.in_format(type).order;
}

bool has_assembled_pattern(const Assembly& assembly, const TensorType& type,
                           const Descriptor& matrix) {
  return have_one_pattern(type, assembly.in_format(type).pattern.descriptor(), matrix);
}

void make_assembled_pattern(const Assembly& assembly, const TensorType& type, Descriptor& matrix) {
  const OwnedTensor& pattern = assembly.in_format(type).pattern;
  OwnedTensor made("assemble", type, extents_of(type, pattern.descriptor()), Source::heap);
  made.copy_pattern(pattern.type(), pattern.descriptor(), copy_bytes_on_threads);
  made.allocate_values(pattern.descriptor().size);
  made.swap_with(matrix);
}

void check_dirichlet(const Descriptor& matrix, std::int64_t right_side,
                     std::span<const std::int64_t> nodes, std::int64_t mask_length,
                     std::int64_t values) {
  const std::int64_t rows = matrix.axis(0).extent;
  if (matrix.axis(1).extent != rows || right_side != rows) {
    throw ShapeError(
        fmt::format("apply_dirichlet: K is {} x {} and b has {} elements, but K must be "
                    "square and b as long as its side",
                    rows, matrix.axis(1).extent, right_side));
  }
  if (mask_length >= 0 && mask_length != rows) {
    throw ShapeError(fmt::format("apply_dirichlet: the mask has {} items, but K has {} rows",
                                 mask_length, rows));
  }
  if (values != std::ssize(nodes)) {
    throw ShapeError(
        fmt::format("apply_dirichlet: there are {} nodes, but {} values", nodes.size(), values));
  }
  const auto wrong =
      std::ranges::find_if(nodes, [rows](std::int64_t node) { return node < 0 || node >= rows; });
  if (wrong != nodes.end()) {
    throw ShapeError(fmt::format("apply_dirichlet: node {} of the list is {}, but K has {} rows",
                                 wrong - nodes.begin(), *wrong, rows));
  }
}

} // namespace spardial::detail
