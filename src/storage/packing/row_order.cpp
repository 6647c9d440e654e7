#include "storage/packing/row_order.hpp"

namespace spardial::detail {
namespace {

// A smaller operand stays in the last-level cache, where neither reordering nor prefetching pays.
constexpr std::int64_t min_operand_bytes = std::int64_t{12} << 20U;

// Cache misses per entry.
struct Misses {
  double all = 0;
  /// The misses whose neighbouring column is not in the cache either.
  double scattered = 0;
};

// Simulates a cache that drops the oldest of its rows, of the operand and the result alike. It runs
// over an eighth of the order, in four stretches.
Misses count_misses(const Rows& rows, const RowOrder& order, std::uint32_t capacity) {
  std::vector<std::uint32_t> used(static_cast<std::size_t>(rows.cols) + 1);
  std::uint32_t clock = capacity;
  std::int64_t entries = 1;
  std::int64_t all = 0;
  std::int64_t scattered = 0;
  const std::int64_t stretch = rows.count / 32;
  for (std::int64_t done = 0; done < 4 * stretch; ++done) {
    const std::int64_t position = done + (done / stretch * 7 * stretch);
    ++clock;
    for (const std::int32_t column : rows[order[position]]) {
      const std::uint32_t missed = clock - used[column + 1] > capacity ? 1 : 0;
      ++entries;
      all += missed;
      scattered += clock - used[column] > capacity ? missed : 0;
      used[column + 1] = clock += missed;
    }
  }
  const auto share = [&](std::int64_t count) {
    return static_cast<double>(count) / static_cast<double>(entries);
  };
  return {share(all), share(scattered)};
}

// Orders the rows by breadth-first searches of a limited size. Each starts at the frontier of an
// earlier one, if it can.
RowOrder in_clusters(const Rows& rows, std::int64_t capacity) {
  enum State : std::uint8_t { unseen, at_edge, taken };
  std::vector<State> states(static_cast<std::size_t>(rows.count));
  std::vector<std::int32_t> edge;
  RowOrder order{.is_scattered = true};
  order.rows.reserve(states.size());
  const auto take = [&](std::int32_t row) {
    states[row] = taken;
    order.rows.push_back(row);
  };
  std::size_t edge_done = 0;
  for (std::int32_t next = 0; next < rows.count;) {
    const std::int32_t seed = edge_done < edge.size() ? edge[edge_done++] : next++;
    if (states[seed] == taken) {
      continue;
    }
    const std::int64_t first = std::ssize(order.rows);
    take(seed);
    for (std::int64_t position = first; position < std::ssize(order.rows); ++position) {
      const bool is_full = 3 * (std::ssize(order.rows) - first) >= capacity;
      for (const std::int32_t column : rows[order.rows[position]]) {
        if (!is_full && states[column] != taken) {
          take(column);
        } else if (states[column] == unseen) {
          states[column] = at_edge;
          edge.push_back(column);
        }
      }
    }
  }
  return order;
}

} // namespace

RowOrder choose_row_order(const Rows& rows, std::int64_t row_bytes, bool always_cluster) {
  const std::int64_t entries = rows.size();
  const auto capacity = static_cast<std::uint32_t>(far_cache_bytes / row_bytes);
  const bool is_graph = rows.count == rows.cols;
  if (always_cluster) {
    return is_graph ? in_clusters(rows, capacity) : RowOrder{.is_scattered = true};
  }
  // With far more columns than entries, the model alone would be larger than the matrix.
  if (const bool is_large = rows.cols >= min_operand_bytes / row_bytes;
      !is_large || rows.cols > 2 * entries) {
    return {.is_scattered = is_large};
  }
  const Misses misses = count_misses(rows, {}, capacity);
  const bool is_scattered = misses.scattered > 0.1;
  // Each column must miss once, and jumping about in the result has a price too.
  if (is_scattered && is_graph &&
      misses.all * static_cast<double>(entries) > 1.5 * static_cast<double>(rows.cols)) {
    RowOrder clustered = in_clusters(rows, capacity);
    if (count_misses(rows, clustered, capacity).all < 0.75 * misses.all) {
      return clustered;
    }
  }
  return {.is_scattered = is_scattered};
}

} // namespace spardial::detail
