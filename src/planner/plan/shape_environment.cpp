#include "planner/plan/shape_environment.hpp"

#include "ir/graph/operations.hpp"
#include "storage/levels.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace spardial::detail {
namespace {

constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

// Past this, the loop over register tiles costs nothing beside the tiles.
constexpr std::int64_t widest_static_width = 512;

constexpr std::int64_t always_affordable = std::int64_t{1} << 22U;
constexpr std::int64_t max_extent_per_entry = 16;

constexpr std::int64_t always_filled = 256;
constexpr std::int64_t max_steps_per_entry = 4;
constexpr std::int64_t min_large_entries = 4096;

// A long row has so many entries, and at least one in so many of the matrix's.
constexpr std::int64_t min_long_row = std::int64_t{1} << 17U;
constexpr std::int64_t max_long_rows = 8;

// Such a row holds one of a few evenly spaced entries. A recording's example has no offsets.
bool finds_long_row(const TensorType& type, const Descriptor& matrix) {
  const IntegerReader offsets(matrix.axis(1).offsets, type.offset);
  const std::int64_t spacing = std::max(matrix.size / max_long_rows, min_long_row);
  for (std::int64_t passed = spacing; matrix.axis(1).offsets != nullptr && passed <= matrix.size;
       passed += spacing) {
    const std::int64_t end =
        lower_bound(offsets, {1, level_extent(type.level(0), matrix)}, offsets[0] + passed);
    if (offsets[end] - offsets[end - 1] >= spacing) {
      return true;
    }
  }
  return false;
}

} // namespace

std::int64_t affordable_extent(std::span<const TensorType> types, Arguments arguments) {
  std::int64_t paid = 0;
  for (std::size_t argument = 1; argument < types.size(); ++argument) {
    const TensorType& type = types[argument];
    if (type.rank > 0) {
      const Descriptor& operand = *arguments[argument];
      const bool has_rows =
          type.level(0).kind == LevelKind::dense && operand.layout.packing != Packing::listed_rows;
      paid = std::max({paid, operand.size, has_rows ? level_extent(type.level(0), operand) : 0});
    }
  }
  return std::max(always_affordable,
                  max_extent_per_entry * std::min(paid, unbounded / max_extent_per_entry));
}

bool number_keeps_zero(ElementType type, const Descriptor& number, bool divides) {
  return with_element_type(type, [&]<class T>(T zero) {
    if constexpr (std::integral<T> || is_half(element_type_of<T>())) {
      return std::integral<T> && !divides;
    } else {
      const T value = *static_cast<const T*>(number.values);
      return (divides ? zero / value : zero * value) == zero;
    }
  });
}

bool Guards::rarer_guards_hold(Arguments arguments) const {
  for (const Range& range : ranges) {
    const std::int64_t value =
        range.a.read(arguments) - (range.b.argument < 0 ? 0 : range.b.read(arguments));
    if (value < range.min || value > range.max) {
      return false;
    }
  }
  for (const auto& [result, argument, alike_rank, overlap] : overlaps) {
    if (overlap_of(*arguments[result], *arguments[argument], alike_rank) != overlap) {
      return false;
    }
  }
  return std::ranges::all_of(conditions, [&](const auto& holds) { return holds(arguments); });
}

ShapeEnvironment::ShapeEnvironment(const Graph& graph, Arguments arguments,
                                   const PlanOptions& options, const Overlaps& overlaps)
    : types_(graph.types), arguments_(arguments), specialise_widths_(options.specialises_widths),
      sizes_(options.sizes), layouts_(types_.size()), is_new_(types_.size()) {
  for (const Node& node : graph.nodes) {
    if (node.operation == Operation::store) {
      is_new_[node.parameter] =
          node.destination == Destination::fresh || arguments[node.parameter] == nullptr;
      overlaps_.emplace_back(types_.size(), Overlap::none);
    }
  }
  if (arguments[0] != nullptr) {
    layouts_[0] = guards_.destination = arguments[0]->layout;
  }
  for (int argument = 1; argument < std::ssize(types_); ++argument) {
    if (types_[argument].rank > 0 && !is_new_[argument]) {
      layouts_[argument] = arguments[argument]->layout;
      guards_.operands.push_back({argument, -1, layouts_[argument]});
    }
  }
  for (int result = 0; result < result_count(); ++result) {
    // A lone number is written last, so it may lie anywhere.
    const bool is_written_early = types_[result].rank > 0 || result_count() > 1;
    if (!is_new_[result] && !types_[result].is_sparse() && is_written_early) {
      find_overlaps(result, overlaps);
    }
  }
}

void ShapeEnvironment::find_overlaps(int result, const Overlaps& given) {
  const TensorType& written = types_[result];
  const auto find = [&](int argument) {
    const TensorType& type = types_[argument];
    const bool is_alike =
        !type.is_sparse() && type.rank == written.rank && type.element == written.element;
    const int alike_rank = is_alike ? type.rank : -1;
    const Overlap overlap = given.empty()
                                ? overlap_of(*arguments_[result], *arguments_[argument], alike_rank)
                                : given[result][argument];
    overlaps_[result][argument] = overlap;
    return Guards::OverlapGuard{result, argument, alike_rank, overlap};
  };
  guards_.checks_overlap |= result == 0;
  for (Guards::OperandGuard& operand : guards_.operands) {
    if (result == 0) {
      const Guards::OverlapGuard found = find(operand.argument);
      operand.alike_rank = found.alike_rank;
      operand.overlap = found.overlap;
    } else if (operand.argument != result) {
      guards_.overlaps.push_back(find(operand.argument));
    }
  }
  if (result > 0 && types_[0].rank > 0 && !is_new_[0]) {
    guards_.overlaps.push_back(find(0));
  }
}

int ShapeEnvironment::new_loop() {
  sources_.emplace_back();
  return static_cast<int>(sources_.size()) - 1;
}

int ShapeEnvironment::new_loop(Extent extent) {
  const int loop = new_loop();
  sources_[loop] = std::move(extent);
  return loop;
}

void ShapeEnvironment::bind(int loop, const Extent& extent) {
  if (sources_[loop].is_known()) {
    require_equal(sources_[loop], extent);
  } else {
    sources_[loop] = extent;
  }
}

void ShapeEnvironment::require_equal(const Extent& extent, const Extent& other) {
  const std::optional<ExtentRef> a = extent.plain();
  const std::optional<ExtentRef> b = other.plain();
  if (extent == other) {
    return;
  }
  if (a && b) {
    guards_.equalities.push_back({*a, *b});
  } else {
    guards_.conditions.emplace_back(
        [extent, other](Arguments now) { return extent.read(now) == other.read(now); });
  }
}

void ShapeEnvironment::require_equal(int loop, int other) { bind(loop, sources_[other]); }

template <class Question> auto ShapeEnvironment::ask(const Question& question) {
  const auto answer = question(arguments_);
  guards_.conditions.emplace_back(
      [question, answer](Arguments now) { return question(now) == answer; });
  return answer;
}

void ShapeEnvironment::rely_on_text(int argument) {
  guards_.conditions.emplace_back([argument, text = std::string(text_of(*arguments_[argument]))](
                                      Arguments now) { return text_of(*now[argument]) == text; });
}

void ShapeEnvironment::rely_on_bounds(int range, const Extent& extent) {
  guards_.conditions.emplace_back(
      [range, extent](Arguments now) { return lies_within(*now[range], extent.read(now)); });
}

bool ShapeEnvironment::keeps_zero(int number, bool divides) {
  return ask([number, divides, type = types_[number].element](Arguments now) {
    return number_keeps_zero(type, *now[number], divides);
  });
}

bool ShapeEnvironment::is_hypersparse(const Extent& extent) {
  if (extent.read(arguments_) <= always_affordable) {
    require_range(extent, 0, always_affordable);
    return false;
  }
  require_range(extent, always_affordable + 1, unbounded);
  return ask(
      [extent, paid = paid_, types = std::vector(types_.begin(), types_.end())](Arguments now) {
        const std::int64_t length = extent.read(now);
        const auto pays = [&](const Extent& entries) {
          return length / max_extent_per_entry <= entries.read(now);
        };
        return length > affordable_extent(types, now) && std::ranges::none_of(paid, pays);
      });
}

bool ShapeEnvironment::fills(int argument, int loop) {
  const bool is_filled = ask([argument, source = sources_[loop]](Arguments now) {
    return source.read(now) - always_filled <= max_steps_per_entry * now[argument]->size;
  });
  return sizes_ == Sizes::as_they_are ? is_filled
                                      : sizes_ == Sizes::as_if_large && !is_hypersparse(loop);
}

bool ShapeEnvironment::has_entries(int argument, std::int64_t count) {
  const bool is_free = guards_.small_argument == 0 || guards_.small_argument == argument;
  if (is_free && arguments_[argument]->size < count) {
    guards_.small_argument = argument;
    guards_.size_limit = std::min(guards_.size_limit, count);
    return false;
  }
  return ask([argument, count](Arguments now) { return now[argument]->size >= count; });
}

bool ShapeEnvironment::is_large(int argument) {
  const bool has_many = has_entries(argument, min_large_entries);
  return sizes_ == Sizes::as_they_are ? has_many : sizes_ == Sizes::as_if_large;
}

bool ShapeEnvironment::has_long_row(int argument) {
  const auto probe = [argument, type = types_[argument]](Arguments now) {
    return finds_long_row(type, *now[argument]);
  };
  return sizes_ == Sizes::as_they_are && has_entries(argument, min_long_row) && ask(probe);
}

void ShapeEnvironment::require_range(const Extent& extent, std::int64_t min, std::int64_t max) {
  const std::optional<ExtentRef> plain = extent.plain();
  if (!plain) {
    guards_.conditions.emplace_back([extent, min, max](Arguments now) {
      const std::int64_t value = extent.read(now);
      return value >= min && value <= max;
    });
    return;
  }
  for (Guards::Range& range : guards_.ranges) {
    if (range.a == *plain && range.b.argument < 0) {
      range.min = std::max(range.min, min);
      range.max = std::min(range.max, max);
      return;
    }
  }
  guards_.ranges.push_back({*plain, {}, min, max});
}

bool ShapeEnvironment::is_empty(int loop) {
  const bool empty = extent(loop) == 0;
  require_range(sources_[loop], empty ? 0 : 1, empty ? 0 : unbounded);
  return empty;
}

bool ShapeEnvironment::is_at_most(const Extent& extent, const Extent& other) {
  const auto compare = [extent, other](Arguments now) {
    return extent.read(now) <= other.read(now);
  };
  const std::optional<ExtentRef> a = extent.plain();
  const std::optional<ExtentRef> b = other.plain();
  if (!a || !b) {
    return ask(compare);
  }
  const bool at_most = compare(arguments_);
  guards_.ranges.push_back({*a, *b, at_most ? -unbounded : 1, at_most ? 0 : unbounded});
  return at_most;
}

bool ShapeEnvironment::are_equal(const Extent& extent, const Extent& other) {
  if (extent.read(arguments_) != other.read(arguments_)) {
    return is_at_most(extent, other) && is_at_most(other, extent);
  }
  require_equal(extent, other);
  return true;
}

bool ShapeEnvironment::is_huge(int loop) {
  constexpr std::int64_t limit = std::numeric_limits<std::int32_t>::max();
  const bool huge = extent(loop) > limit;
  require_range(sources_[loop], huge ? limit + 1 : 0, huge ? unbounded : limit);
  return huge;
}

std::int64_t ShapeEnvironment::static_width(int loop) {
  if (!specialise_widths_ || sources_[loop].depends_on_panel()) {
    return dynamic_extent;
  }
  const std::int64_t width = extent(loop);
  if (width > widest_static_width) {
    require_range(sources_[loop], widest_static_width + 1, unbounded);
    return dynamic_extent;
  }
  require_range(sources_[loop], width, width);
  // One number for all of a plan's widths, which tells combinations of them apart.
  specialised_width_ =
      (((specialised_width_ + 1) * (widest_static_width + 1)) + width) % (1LL << 50U);
  return width;
}

double ShapeEnvironment::rough_extent(int loop) {
  const std::uint64_t floor = std::bit_floor(static_cast<std::uint64_t>(extent(loop)));
  require_range(sources_[loop], static_cast<std::int64_t>(floor),
                static_cast<std::int64_t>(floor == 0 ? 0 : (2 * floor) - 1));
  return std::max(1.0, static_cast<double>(floor) * 1.5);
}

double ShapeEnvironment::density(int argument) {
  ask([argument](Arguments now) {
    return std::bit_width(static_cast<std::uint64_t>(now[argument]->size)) / 2;
  });
  auto share = static_cast<double>(std::max<std::int64_t>(arguments_[argument]->size, 1));
  for (int dimension = 0; dimension < types_[argument].rank; ++dimension) {
    share /= std::max(1.0, static_cast<double>(arguments_[argument]->axis(dimension).extent));
  }
  return std::min(share, 1.0);
}

} // namespace spardial::detail
