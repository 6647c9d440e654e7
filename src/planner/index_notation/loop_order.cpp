#include "planner/index_notation/loop_order.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

namespace spardial::detail {
namespace {

// 6! orders take about a millisecond to score.
constexpr std::size_t max_loops_enumerated = 6;

int first_loop(const Access& tensor, const Loops& order) {
  return *std::ranges::find_first_of(order, tensor.loops);
}

// Whether a sparse operand's stored coordinates, below some outer loop, supply this loop's.
bool is_driven(const LoopNest& nest, int loop, const Loops& order) {
  return std::ranges::any_of(nest.sparse, [&](const Access& tensor) {
    return contains(tensor.loops, loop) && first_loop(tensor, order) != loop;
  });
}

std::size_t leading_result_loops(const LoopNest& nest, const Loops& order) {
  const auto reduced = [&](int loop) { return !contains(nest.result_loops, loop); };
  return static_cast<std::size_t>(std::ranges::find_if(order, reduced) - order.begin());
}

// A sparse result is written in order, with a dense workspace for at most its last loop. The
// sparsifier marks an element of the workspace even if the loops inside it find no term.
bool is_admissible(const LoopNest& nest, const Loops& order) {
  const std::size_t inside = nest.result_loops.size() - leading_result_loops(nest, order);
  if (!nest.sparse_result || inside == 0) {
    return true;
  }
  const auto marks =
      order.begin() + position_of(order, restricted(order, nest.result_loops).back());
  const auto may_find_nothing = [&](const Access& tensor) {
    return std::any_of(marks + 1, order.end(),
                       [&](int loop) { return contains(tensor.loops, loop); });
  };
  return inside == 1 && !nest.reduces_last && std::ranges::none_of(nest.sparse, may_find_nothing);
}

// How often the order makes work or memory grow with a product of sizes.
int blowups(const LoopNest& nest, const Loops& order, ShapeEnvironment& shapes) {
  int count = 0;
  for (std::size_t operand = 0; nest.sparse.size() > 1 && operand < nest.sparse.size(); ++operand) {
    const int loop = first_loop(nest.sparse[operand], order);
    const bool rescanned = loop != order[0] && !(is_driven(nest, loop, order) &&
                                                 needs_random_access(nest, operand, order, shapes));
    count += rescanned ? 1 : 0;
  }
  const bool has_workspace =
      nest.sparse_result && leading_result_loops(nest, order) < nest.result_loops.size();
  if (has_workspace && shapes.is_hypersparse(restricted(order, nest.result_loops).back())) {
    count += 100;
  }
  return count;
}

int conversions(const LoopNest& nest, const Loops& order, ShapeEnvironment& shapes) {
  // Turning the result is dearer than turning an operand: it is serial, and often larger.
  const bool turns_result =
      !nest.preferred_order.empty() && restricted(order, nest.result_loops) != nest.preferred_order;
  int cost = turns_result && nest.sparse.size() > 1 ? 3 : (turns_result ? 1 : 0);
  for (std::size_t operand = 0; operand < nest.sparse.size(); ++operand) {
    cost += needs_conversion(nest, operand, order, shapes) ? 2 : 0;
  }
  return cost;
}

// With the rows of a sparse operand outermost, it is read once, by many threads.
bool skips_sparse_rows(const LoopNest& nest, const Loops& order) {
  if (nest.sparse.empty()) {
    return !nest.result_loops.empty() && !contains(nest.result_loops, order[0]);
  }
  const int rows = first_loop(nest.sparse[0], order);
  return contains(nest.result_loops, rows) && order[0] != rows;
}

// Innermost first, so that the vectors compare as the costs matter.
std::vector<int> stride_costs(const LoopNest& nest, const Loops& order) {
  std::vector<int> costs;
  for (auto loop = order.rbegin(); loop != order.rend(); ++loop) {
    int cost = is_driven(nest, *loop, order) || !contains(nest.result_loops, *loop) ? 1 : 0;
    for (const Access& tensor : nest.dense) {
      cost += contains(tensor.loops, *loop) && !tensor.has_unit_stride(*loop) ? 2 : 0;
    }
    costs.push_back(cost);
  }
  return costs;
}

Loops starting_with(Loops first, const Loops& all) {
  add_missing(first, all);
  return first;
}

std::vector<Loops> candidate_orders(const LoopNest& nest) {
  const Loops plain = starting_with(nest.result_loops, nest.loops);
  std::vector<Loops> orders;
  if (plain.size() > max_loops_enumerated) {
    orders.push_back(plain);
    for (const Access& tensor : nest.sparse) {
      orders.push_back(starting_with(level_loops(tensor), plain));
    }
    return orders;
  }
  const auto earlier = [&](int a, int b) {
    return std::ranges::find(plain, a) < std::ranges::find(plain, b);
  };
  Loops order = plain;
  do {
    orders.push_back(order);
  } while (std::ranges::next_permutation(order, earlier).found);
  return orders;
}

} // namespace

bool needs_random_access(const LoopNest& nest, std::size_t operand, const Loops& order,
                         ShapeEnvironment& shapes) {
  const Access& tensor = nest.sparse[operand];
  const int loop = first_loop(tensor, order);
  // The schedule of a masked product takes all three by rows.
  const bool in_masked_product = nest.sparse.size() > 2 && tensor.type.rank == 2;
  return tensor.type.rank > 1 && (in_masked_product || is_driven(nest, loop, order)) &&
         !shapes.is_hypersparse(loop);
}

bool needs_conversion(const LoopNest& nest, std::size_t operand, const Loops& order,
                      ShapeEnvironment& shapes) {
  const Access& tensor = nest.sparse[operand];
  return level_loops(tensor) != restricted(order, tensor.loops) ||
         (tensor.type.level(0).kind != LevelKind::dense &&
          needs_random_access(nest, operand, order, shapes));
}

Loops choose_loop_order(const LoopNest& nest, ShapeEnvironment& shapes) {
  if (nest.loops.empty()) {
    return {};
  }
  using Cost = std::tuple<int, int, bool, std::vector<int>>;
  std::optional<Cost> least;
  Loops best;
  for (const Loops& order : candidate_orders(nest)) {
    if (!is_admissible(nest, order)) {
      continue;
    }
    Cost cost{blowups(nest, order, shapes), conversions(nest, order, shapes),
              skips_sparse_rows(nest, order), stride_costs(nest, order)};
    if (!least || cost < *least) {
      least = std::move(cost);
      best = order;
    }
  }
  return best;
}

} // namespace spardial::detail
