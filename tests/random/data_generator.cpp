#include "data_generator.hpp"

#include "formats.hpp"

#include <algorithm>

namespace random_test {
namespace {

Number draw_special(Random& random, ElementType type) {
  if (!is_integer(type)) {
    return exactly(random.one_of({not_a_number, infinity, -infinity}));
  }
  const Real distance = random.between(0, 2);
  return convert(
      exactly(random.one_of({static_cast<Real>(random.bits()), min_integer(type) + distance,
                             greatest_integer(type) - distance})),
      type);
}

Real scale_of(ElementType type, Data data) {
  if (is_integer(type) || type == ElementType::f16 || (data != Data::huge && data != Data::tiny)) {
    return 1;
  }
  const Real huge = real_type(type) == ElementType::f64 ? 0x1p700L : 0x1p90L;
  return data == Data::huge ? huge : 1 / huge;
}

Number draw_element(Random& random, ElementType type, Data data) {
  using enum ElementType;
  if (data == Data::special && random.percent(is_integer(type) ? 30 : 10)) {
    return draw_special(random, type);
  }
  if (data == Data::tenths && !is_integer(type)) {
    return convert(exactly(0.1F), type);
  }
  if (random.percent(10)) {
    return {};
  }
  const bool has_sign = type != u8 && type != u16 && type != u32 && type != u64;
  const Real real = random.between(1, 4) * (has_sign && random.percent(40) ? -1 : 1);
  return convert(
      exactly(Complex(real, is_complex(type) ? random.between(-3, 3) : 0) * scale_of(type, data)),
      type);
}

// Leaves two entries in each group, for choice those of `required`.
void keep_two_of_four(Random& random, const TensorType& type, const Values& required,
                      Values& values) {
  for (auto& group : groups_of(type, values.extents, type.level_count - 1)) {
    random.shuffle(group);
    std::ranges::stable_partition(group, [&](const Point& at) { return required[at].has_value(); });
    for (std::size_t place = 0; place < group.size(); ++place) {
      Cell& cell = values[group[place]];
      cell = place < 2 ? Cell(cell.value_or(Number{})) : std::nullopt;
    }
  }
}

void complete_pattern(Random& random, const TensorType& type, const Values& required,
                      Values& values) {
  if (is_two_of_four(type)) {
    keep_two_of_four(random, type, required, values);
  } else if (type.is_sparse()) {
    fill_blocks(type, values);
  }
}

// Elements at one address have one value.
void repeat_along_zero_strides(const Placement& placement, Values& values) {
  const std::size_t inner = placement.column_major ? 0 : values.extents.size() - 1;
  for_each_point(values.extents, [&](const Point& point) {
    Point first = point;
    for (std::size_t k = 0; k < first.size(); ++k) {
      first[k] = (k == inner ? placement.step : placement.line_step) == 0 ? 0 : first[k];
    }
    values[point] = values[first];
  });
}

} // namespace

Placement draw_optimized_placement(Random& random) {
  return {.optimized = true,
          .misleading_hint = random.percent(10),
          .tiled = random.percent(30),
          .coded = random.percent(30)};
}

Placement draw_placement(Random& random, const TensorType& type, bool writable) {
  Placement placement;
  placement.is_view = has_views(type) && random.percent(writable ? 70 : 28);
  if (!placement.is_view) {
    return placement;
  }
  const int repeating = writable ? 0 : 1;
  if (type.is_sparse()) {
    placement.unordered = !writable && random.percent(50);
    if (type.is_segmented() && type.index == type.offset) {
      placement.windowed = random.percent(35);
      placement.padding = random.percent(placement.windowed ? 70 : 20) ? random.between(1, 5) : 0;
    }
  } else if (type.rank > 0) {
    placement.column_major = type.rank == 2 && random.percent(30);
    placement.step =
        random.weighted<int>({{1, 9}, {2, 3}, {3, 1}, {-1, 3}, {-2, 1}, {0, repeating}});
    placement.line_step = random.weighted<int>({{1, 14}, {-1, 3}, {0, repeating}});
    placement.padding = random.one_of({0, 0, 1, 3});
  }
  return placement;
}

Values draw_values(Random& random, const TensorType& type, const Point& extents,
                   const Placement& placement, Data data) {
  Values values(extents, type.is_sparse());
  const int density =
      values.sparse ? random.weighted<int>({{0, 1}, {10, 4}, {30, 10}, {60, 10}, {100, 2}}) : 100;
  const bool has_empty_rows = values.sparse && random.percent(35);
  const std::uint64_t empty_rows = has_empty_rows ? random.bits() : 0;
  if (data == Data::special && (is_complex(type.element) || random.percent(40))) {
    data = Data::small_integers;
  }
  for_each_point(extents, [&](const Point& point) {
    if (((empty_rows >> (point[0] % 64)) & 1U) == 0 && random.percent(density)) {
      values[point] = draw_element(random, type.element, data);
    }
  });
  complete_pattern(random, type, Values(values), values);
  if (!values.sparse) {
    repeat_along_zero_strides(placement, values);
  }
  return values;
}

Complex poison_for(ElementType type) {
  if (is_integer(type)) {
    return type == ElementType::boolean ? 1 : 77;
  }
  return not_a_number;
}

Values draw_old_contents(Random& random, const TensorType& type, const Values& required) {
  Values values(required.extents, type.is_sparse());
  const int density = values.sparse ? random.one_of({0, 20, 50}) : 100;
  for (std::size_t position = 0; position < values.cells.size(); ++position) {
    if (required.cells[position] || random.percent(density)) {
      values.cells[position] = Number{};
    }
  }
  complete_pattern(random, type, required, values);
  for (Cell& cell : values.cells) {
    if (cell) {
      cell = exactly(poison_for(type.element));
    }
  }
  return values;
}

} // namespace random_test
