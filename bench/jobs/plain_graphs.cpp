#include "jobs/plain_graphs.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <queue>
#include <span>

namespace bench {
namespace {

std::span<const std::int32_t> links_of(const Csr& A, std::int64_t node) {
  return {A.indices().data() + A.offsets()[node], A.indices().data() + A.offsets()[node + 1]};
}

template <class Visit> void for_each_link(const Csr& A, const Visit& visit) {
  for (std::int32_t from = 0; from < A.rows(); ++from) {
    for (const std::int32_t to : links_of(A, from)) {
      visit(from, to);
    }
  }
}

} // namespace

std::vector<std::int64_t> plain_levels(const Csr& A, std::int32_t source) {
  std::vector<std::int64_t> levels(A.rows(), -1);
  std::vector<std::int32_t> queue(A.rows());
  levels[queue[0] = source] = 0;
  for (std::size_t head = 0, tail = 1; head < tail; ++head) {
    const std::int64_t next = levels[queue[head]] + 1;
    for (const std::int32_t to : links_of(A, queue[head])) {
      if (levels[to] < 0) {
        levels[queue[tail++] = to] = next;
      }
    }
  }
  return levels;
}

std::vector<double> plain_distances(const Csr& A, std::int32_t source) {
  using Item = std::pair<double, std::int32_t>;
  std::vector<double> distances(A.rows(), std::numeric_limits<double>::infinity());
  std::priority_queue<Item, std::vector<Item>, std::greater<>> heap;
  for (heap.emplace(distances[source] = 0, source); !heap.empty();) {
    const auto [distance, from] = heap.top();
    heap.pop();
    if (distance > distances[from]) {
      continue;
    }
    const double* length = A.values().data() + A.offsets()[from];
    for (const std::int32_t to : links_of(A, from)) {
      if (const double through = distance + *length++; through < distances[to]) {
        heap.emplace(distances[to] = through, to);
      }
    }
  }
  return distances;
}

std::int64_t plain_triangles(const Csr& A) {
  std::vector<std::int32_t> degrees(A.rows());
  for_each_link(A, [&](std::int32_t from, std::int32_t to) {
    ++degrees[from];
    ++degrees[to];
  });
  const auto for_each_edge = [&](const auto& visit) {
    for_each_link(A, [&](std::int32_t from, std::int32_t to) {
      if (from != to) {
        const bool rises = std::pair(degrees[from], from) < std::pair(degrees[to], to);
        visit(rises ? from : to, rises ? to : from);
      }
    });
  };
  std::vector<std::int32_t> starts(A.rows() + 1);
  for_each_edge([&](std::int32_t low, std::int32_t /*high*/) { ++starts[low + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::int32_t> ends = starts;
  std::vector<std::int32_t> higher(starts.back());
  for_each_edge([&](std::int32_t low, std::int32_t high) { higher[ends[low]++] = high; });
  const auto list = [&](std::int32_t node) {
    return std::span(higher.data() + starts[node], higher.data() + ends[node]);
  };
  std::vector<std::int32_t> marks(A.rows(), -1);
  for (std::int32_t node = 0; node < A.rows(); ++node) {
    const auto repeats = std::ranges::remove_if(
        list(node), [&](std::int32_t other) { return std::exchange(marks[other], node) == node; });
    ends[node] -= static_cast<std::int32_t>(repeats.size());
  }
  std::ranges::fill(marks, -1);
  std::int64_t triangles = 0;
  for (std::int32_t node = 0; node < A.rows(); ++node) {
    for (const std::int32_t second : list(node)) {
      marks[second] = node;
    }
    for (const std::int32_t second : list(node)) {
      for (const std::int32_t third : list(second)) {
        triangles += marks[third] == node ? 1 : 0;
      }
    }
  }
  return triangles;
}

std::vector<std::int64_t> plain_components(const Csr& A) {
  std::vector<std::int32_t> parents(A.rows());
  std::iota(parents.begin(), parents.end(), 0);
  const auto find = [&](std::int32_t node) {
    while (parents[node] != node) {
      node = parents[node] = parents[parents[node]];
    }
    return node;
  };
  for_each_link(A, [&](std::int32_t from, std::int32_t to) {
    const auto [low, high] = std::minmax({find(from), find(to)});
    parents[high] = low;
  });
  std::vector<std::int64_t> labels(A.rows());
  for (std::int32_t node = 0, count = 0; node < A.rows(); ++node) {
    labels[node] = parents[node] == node ? count++ : labels[parents[node]];
  }
  return labels;
}

} // namespace bench
