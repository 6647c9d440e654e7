#include "runtime/hypersparse.hpp"

#include "cache/plugin.hpp"
#include "planner/gaps.hpp"
#include "planner/plan/shape_environment.hpp"
#include "runtime/evaluate.hpp"
#include "storage/pack.hpp"

#include <spardial/device.hpp>
#include <spardial/optimize.hpp>

#include <algorithm>
#include <deque>

namespace spardial::detail {
namespace {

using Numbers = std::vector<std::int64_t>;

// Whether a tensor holds its coordinates along every hypersparse dimension in arrays of indices.
bool lists_hypersparse_dimensions(const TensorType& type, const Point& extents,
                                  std::int64_t affordable) {
  return std::all_of(type.levels.begin(), type.levels.begin() + type.level_count, [&](Level level) {
    return extents[level.dimension] <= affordable ||
           (level.kind != LevelKind::dense && level.part == LevelPart::whole);
  });
}

// Replaces each index and extent of a tensor that the library owns.
template <class Change> void change_coordinates(OwnedTensor& tensor, const Change& change) {
  const TensorType& type = tensor.type();
  Descriptor& arrays = tensor.descriptor();
  for (int level = 0; level < type.level_count; ++level) {
    if (type.level(level).kind != LevelKind::dense && type.level(level).part == LevelPart::whole) {
      const IntegerWriter indices(arrays.axis(level).indices, type.index);
      for (std::int64_t left = level_size(type, arrays, level); left-- > 0;) {
        indices.set(left, change(indices[left]));
      }
    }
  }
  for (int dimension = 0; dimension < type.rank; ++dimension) {
    arrays.axis(dimension).extent = change(arrays.axis(dimension).extent);
  }
}

// One numbering serves all dimensions, so diagonals stay where they are. The coordinates up to
// `kept`, which are all that the other dimensions have, keep their numbers.
class Renumbering {
public:
  Renumbering(std::deque<OwnedTensor>& operands, std::int64_t kept, std::int64_t gap)
      : old_{kept}, new_{kept} {
    for (OwnedTensor& operand : operands) {
      change_coordinates(operand, [&](std::int64_t coordinate) {
        old_.push_back(std::max(coordinate, kept));
        return coordinate;
      });
    }
    std::ranges::sort(old_);
    old_.erase(std::unique(old_.begin(), old_.end()), old_.end());
    for (std::size_t next = 1; next < old_.size(); ++next) {
      new_.push_back(new_.back() + std::min(old_[next] - old_[next - 1], gap));
    }
  }

  [[nodiscard]] bool shortens() const { return new_.back() < old_.back(); }
  void apply(OwnedTensor& operand) const { translate(operand, old_, new_); }

  /// False if the result has an entry in a gap.
  [[nodiscard]] bool undo(OwnedTensor& result) const { return translate(result, new_, old_); }

private:
  static bool translate(OwnedTensor& tensor, const Numbers& from, const Numbers& to) {
    bool are_known = true;
    change_coordinates(tensor, [&](std::int64_t coordinate) {
      const auto place = std::ranges::lower_bound(from, coordinate) - from.begin();
      are_known &= place == 0 || from[place] == coordinate;
      return place == 0 ? coordinate : to[place];
    });
    return are_known;
  }

  Numbers old_;
  Numbers new_;
};

} // namespace

bool has_hypersparse_rows(const Graph& graph, Arguments arguments) {
  return TypedGraph(graph, arguments).stored_value().shape()[0] >
         affordable_extent(graph.types, arguments);
}

bool evaluate_renumbered(CallSite& site, const Plan& plan, Arguments arguments) try {
  const Graph& graph = site.graph;
  const TypedGraph typed(graph, arguments);
  const Value expression = typed.stored_value();
  const std::int64_t affordable = affordable_extent(graph.types, arguments);
  const std::optional<std::int64_t> gap = min_gap(expression, affordable);
  const Point shape = as_point(expression.shape());
  const bool is_result_hypersparse = std::ranges::max(shape) > affordable;
  if (!gap || !lists_hypersparse_dimensions(graph.types[0], shape, affordable) ||
      (is_result_hypersparse && graph.nodes.back().destination == Destination::view)) {
    return false;
  }

  std::vector<const Descriptor*> renumbered(arguments, arguments + plan.argument_count);
  std::deque<OwnedTensor> copies;
  std::int64_t kept = 0;
  for (int argument = 1; argument < plan.argument_count; ++argument) {
    const TensorType& type = plan.slots[argument].type;
    const Descriptor& operand = *arguments[argument];
    const Point extents = extents_of(type, operand);
    if (!lists_hypersparse_dimensions(type, extents, affordable)) {
      return false;
    }
    for (const std::int64_t extent : extents) {
      kept = extent <= affordable ? std::max(kept, extent) : kept;
    }
    if (std::ranges::max(extents) > affordable) {
      const Packing packing = operand.layout.packing;
      const bool is_packed = needs_unpacking(packing);
      copies.push_back(
          repack("assignment", type, is_packed ? unpacked_matrix(operand).head : operand, type));
      copies.back().descriptor().layout.packing = is_packed ? Packing::none : packing;
      renumbered[argument] = &copies.back().descriptor();
    }
  }
  const Renumbering numbering(copies, kept, *gap);
  if (!numbering.shortens()) {
    return false;
  }
  for (OwnedTensor& copy : copies) {
    numbering.apply(copy);
  }
  if (!is_result_hypersparse) {
    evaluate_on(Device::cpu, site, renumbered.data());
    return true;
  }

  OwnedTensor result("assignment", graph.types[0], shape, Source::heap);
  const Point no_extents{};
  make_zeros(result.type(), first_of(no_extents, expression.rank()), result.descriptor());
  renumbered[0] = &result.descriptor();
  evaluate_on(Device::cpu, site, renumbered.data());
  if (!numbering.undo(result)) {
    return false;
  }
  result.swap_with(const_cast<Descriptor&>(*arguments[0]));
  return true;
} catch (const NoCompiler&) {
  return false; // A bundle may hold only the kernels of the plan as it is.
}

} // namespace spardial::detail
