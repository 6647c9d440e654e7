#include "planner/shape_environment.hpp"

#include "ir/graph/syntax_tree.hpp"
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
  return std::max(always_affordable, 16 * std::min(paid, unbounded / 16));
}

bool Guards::rarer_guards_hold(Arguments arguments) const {
  for (const Range& range : ranges) {
    const std::int64_t value =
        range.a.read(arguments) - (range.b.argument < 0 ? 0 : range.b.read(arguments));
    if (value < range.least || value > range.most) {
      return false;
    }
  }
  return std::ranges::all_of(conditions, [&](const auto& holds) { return holds(arguments); });
}

ShapeEnvironment::ShapeEnvironment(const Assignment& assignment, Arguments arguments,
                                   bool specialise_widths)
    : assignment_(assignment), arguments_(arguments), specialise_widths_(specialise_widths),
      layouts_(assignment.types.size()), overlaps_(assignment.types.size()) {
  const TensorType& result = assignment.types[0];
  if (arguments[0] != nullptr) {
    layouts_[0] = guards_.destination = arguments[0]->layout;
    guards_.checks_overlap = result.rank > 0 && !result.is_sparse();
  }
  for (int argument = 1; argument < std::ssize(assignment.types); ++argument) {
    const TensorType& type = assignment.types[argument];
    if (type.rank == 0) {
      continue;
    }
    const bool alike =
        !type.is_sparse() && type.rank == result.rank && type.element == result.element;
    const int alike_rank = alike ? type.rank : -1;
    layouts_[argument] = arguments[argument]->layout;
    if (guards_.checks_overlap) {
      overlaps_[argument] = overlap_of(*arguments[0], *arguments[argument], alike_rank);
    }
    guards_.operands.push_back({argument, alike_rank, layouts_[argument], overlaps_[argument]});
  }
}

int ShapeEnvironment::new_loop() {
  sources_.emplace_back();
  return static_cast<int>(sources_.size()) - 1;
}

void ShapeEnvironment::bind(int loop, ExtentRef extent) {
  if (sources_[loop].argument < 0) {
    sources_[loop] = extent;
  } else {
    guards_.equalities.push_back({sources_[loop], extent});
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

bool ShapeEnvironment::keeps_zero(int number, bool divides) {
  return ask([number, divides, type = assignment_.types[number].element](Arguments now) {
    return with_element_type(type, [&]<class T>(T zero) {
      if constexpr (std::integral<T> || is_half(element_type_of<T>())) {
        return std::integral<T> && !divides;
      } else {
        const T value = *static_cast<const T*>(now[number]->values);
        return (divides ? zero / value : zero * value) == zero;
      }
    });
  });
}

bool ShapeEnvironment::is_hypersparse(int loop) {
  if (extent(loop) <= always_affordable) {
    require_range(loop, 0, always_affordable);
    return false;
  }
  require_range(loop, always_affordable + 1, unbounded);
  return ask([source = sources_[loop],
              types = std::vector(assignment_.types.begin(), assignment_.types.end())](
                 Arguments now) { return source.read(now) > affordable_extent(types, now); });
}

void ShapeEnvironment::require_range(int loop, std::int64_t least, std::int64_t most) {
  for (Guards::Range& range : guards_.ranges) {
    if (range.a == sources_[loop] && range.b.argument < 0) {
      range.least = std::max(range.least, least);
      range.most = std::min(range.most, most);
      return;
    }
  }
  guards_.ranges.push_back({sources_[loop], {}, least, most});
}

bool ShapeEnvironment::is_empty(int loop) {
  const bool empty = extent(loop) == 0;
  require_range(loop, empty ? 0 : 1, empty ? 0 : unbounded);
  return empty;
}

bool ShapeEnvironment::is_at_most(ExtentRef extent, ExtentRef other) {
  const bool at_most = extent.read(arguments_) <= other.read(arguments_);
  guards_.ranges.push_back({extent, other, at_most ? -unbounded : 1, at_most ? 0 : unbounded});
  return at_most;
}

bool ShapeEnvironment::is_huge(int loop) {
  constexpr std::int64_t limit = std::numeric_limits<std::int32_t>::max();
  const bool huge = extent(loop) > limit;
  require_range(loop, huge ? limit + 1 : 0, huge ? unbounded : limit);
  return huge;
}

std::int64_t ShapeEnvironment::static_width(int loop) {
  if (!specialise_widths_) {
    return dynamic_extent;
  }
  const std::int64_t width = extent(loop);
  if (width > widest_static_width) {
    require_range(loop, widest_static_width + 1, unbounded);
    return dynamic_extent;
  }
  require_range(loop, width, width);
  // One number for all of a plan's widths, which tells combinations of them apart.
  specialised_width_ =
      (((specialised_width_ + 1) * (widest_static_width + 1)) + width) % (1LL << 50U);
  return width;
}

double ShapeEnvironment::rough_extent(int loop) {
  const std::uint64_t floor = std::bit_floor(static_cast<std::uint64_t>(extent(loop)));
  require_range(loop, static_cast<std::int64_t>(floor),
                static_cast<std::int64_t>(floor == 0 ? 0 : (2 * floor) - 1));
  return std::max(1.0, static_cast<double>(floor) * 1.5);
}

double ShapeEnvironment::density(int argument) {
  ask([argument](Arguments now) {
    return std::bit_width(static_cast<std::uint64_t>(now[argument]->size)) / 2;
  });
  auto share = static_cast<double>(std::max<std::int64_t>(arguments_[argument]->size, 1));
  for (int dimension = 0; dimension < assignment_.types[argument].rank; ++dimension) {
    share /= std::max(1.0, static_cast<double>(arguments_[argument]->axis(dimension).extent));
  }
  return std::min(share, 1.0);
}

} // namespace spardial::detail
