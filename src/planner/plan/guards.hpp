// What a plan assumes of its arguments. A warm call checks these and nothing else; since they imply
// that the shapes agree, a call that fails them goes on to the full check.
#pragma once

#include <spardial/detail/graph.hpp>

#include <bit>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

namespace spardial::detail {

struct ExtentRef {
  int argument = -1;
  int dimension = 0;

  [[nodiscard]] std::int64_t read(Arguments arguments) const {
    return arguments[argument]->axis(dimension).extent;
  }
  friend bool operator==(const ExtentRef&, const ExtentRef&) = default;
};

/// How an operand's values lie to a dense destination's.
enum class Overlap : std::uint8_t { none, same, partial };

/// How each argument lies to each result: by result, and then by argument.
using Overlaps = std::vector<std::vector<Overlap>>;

/// `alike_rank` is the rank of both if they are dense and of one element type, and otherwise -1.
inline Overlap overlap_of(const Descriptor& destination, const Descriptor& operand,
                          int alike_rank) {
  if (destination.end <= operand.begin || operand.end <= destination.begin) {
    return Overlap::none;
  }
  bool same = alike_rank >= 0 && destination.values == operand.values;
  for (int k = 0; k < alike_rank; ++k) {
    same = same && destination.axis(k).extent == operand.axis(k).extent &&
           destination.axis(k).stride == operand.axis(k).stride;
  }
  return same ? Overlap::same : Overlap::partial;
}

struct Guards {
  struct OperandGuard {
    int argument = 0;
    int alike_rank = -1;
    Layout layout;
    Overlap overlap = Overlap::none;
  };

  /// How an argument lies to a result after the first.
  struct OverlapGuard {
    int result = 0;
    int argument = 0;
    int alike_rank = -1;
    Overlap overlap = Overlap::none;
  };

  struct Equality {
    ExtentRef a;
    ExtentRef b;
  };

  /// min <= a - b <= max, where an absent b counts as 0.
  struct Range {
    ExtentRef a;
    ExtentRef b;
    std::int64_t min = 0;
    std::int64_t max = 0;
  };

  Layout destination;
  /// A sparse result is built apart and handed over last, so it overlaps nothing.
  bool checks_overlap = false;
  /// One argument has fewer entries than this. A small call should not wait for a condition.
  int small_argument = 0;
  std::int64_t size_limit = std::numeric_limits<std::int64_t>::max();
  std::vector<OperandGuard> operands;
  std::vector<Equality> equalities;
  std::vector<Range> ranges;
  std::vector<OverlapGuard> overlaps;
  /// Guards on text, numbers and entry counts.
  std::vector<std::function<bool(Arguments)>> conditions;

  [[nodiscard, gnu::always_inline]] bool hold(Arguments arguments) const {
    const Descriptor& result = *arguments[0];
    if (!same_layout(result.layout, destination) || arguments[small_argument]->size >= size_limit) {
      return false;
    }
    for (const OperandGuard& guard : operands) {
      const Descriptor& operand = *arguments[guard.argument];
      if (!same_layout(operand.layout, guard.layout) ||
          (checks_overlap && overlap_of(result, operand, guard.alike_rank) != guard.overlap)) {
        return false;
      }
    }
    for (const Equality& equality : equalities) {
      if (equality.a.read(arguments) != equality.b.read(arguments)) {
        return false;
      }
    }
    return (ranges.empty() && overlaps.empty() && conditions.empty()) ||
           rarer_guards_hold(arguments);
  }

private:
  static bool same_layout(Layout a, Layout b) {
    return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
  }

  [[nodiscard]] bool rarer_guards_hold(Arguments arguments) const;
};

} // namespace spardial::detail
