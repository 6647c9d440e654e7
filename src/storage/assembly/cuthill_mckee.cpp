// The reverse Cuthill-McKee order, from George and Liu's pseudo-peripheral nodes.
#include "storage/levels.hpp"
#include "storage/memory.hpp"

#include <spardial/assembly.hpp>
#include <spardial/detail/foreign.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

namespace spardial::detail {
namespace {

// Each search for a farther start costs a pass over the component, and few ever find one.
constexpr int max_searches = 5;

template <class Node> class BandOrder {
public:
  /// The graph has an edge for each entry off the diagonal, in both directions and once.
  BandOrder(const TensorType& type, const Descriptor& matrix)
      : count_(matrix.axis(0).extent), starts_(count_ + 1), degrees_(count_), is_seen_(count_) {
    const auto for_each_end = [&](const auto& visit) {
      for_each_stored(type, matrix, [&](const Point& at, std::int64_t /*position*/) {
        if (at[0] != at[1]) {
          visit(at[0], at[1]);
          visit(at[1], at[0]);
        }
      });
    };
    for_each_end([&](std::int64_t node, std::int64_t /*other*/) { ++starts_[node]; });
    std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
    neighbours_.resize(starts_.back());
    for_each_end([&](std::int64_t node, std::int64_t other) {
      neighbours_[--starts_[node]] = static_cast<Node>(other);
    });
    std::vector<Node> last_met(count_, static_cast<Node>(count_));
    for (std::int64_t node = 0; node < count_; ++node) {
      for (std::int64_t edge = starts_[node]; edge < starts_[node + 1]; ++edge) {
        const Node other = neighbours_[edge];
        if (std::exchange(last_met[other], static_cast<Node>(node)) != node) {
          neighbours_[starts_[node] + degrees_[node]++] = other;
        }
      }
    }
  }

  void write(Node* order) {
    for (std::int64_t node = 0, done = 0; node < count_; ++node) {
      if (is_seen_[node] == 0) {
        done += order_component(static_cast<Node>(node), order + done);
      }
    }
    std::reverse(order, order + count_);
  }

private:
  struct Search {
    std::int64_t size = 1;
    std::int64_t depth = 0;
    std::int64_t last_level = 0;
  };

  [[nodiscard]] auto by_degree() const {
    return [this](Node node) { return std::pair(degrees_[node], node); };
  }

  // A breadth-first search that takes each node's new neighbours by ascending degree.
  Search search(Node start, Node* queue) {
    Search found;
    queue[0] = start;
    is_seen_[start] = 1;
    for (std::int64_t head = 0, level_end = 1; head < found.size; ++head) {
      if (head == level_end) {
        found.last_level = std::exchange(level_end, found.size);
        ++found.depth;
      }
      const std::int64_t before = found.size;
      for (const Node other :
           std::span(neighbours_).subspan(starts_[queue[head]], degrees_[queue[head]])) {
        if (std::exchange(is_seen_[other], 1) == 0) {
          queue[found.size++] = other;
        }
      }
      std::ranges::sort(queue + before, queue + found.size, {}, by_degree());
    }
    return found;
  }

  std::int64_t order_component(Node start, Node* queue) {
    Search found = search(start, queue);
    for (int turn = 1; turn < max_searches && found.size > 1; ++turn) {
      const Node farthest =
          *std::ranges::min_element(queue + found.last_level, queue + found.size, {}, by_degree());
      std::for_each(queue, queue + found.size, [this](Node node) { is_seen_[node] = 0; });
      const std::int64_t depth = std::exchange(found, search(farthest, queue)).depth;
      if (found.depth <= depth) {
        break;
      }
    }
    return found.size;
  }

  std::int64_t count_;
  std::vector<std::int64_t> starts_;
  std::vector<Node> neighbours_;
  std::vector<Node> degrees_;
  std::vector<char> is_seen_;
};

} // namespace

void order_by_cuthill_mckee(const TensorType& type, const Descriptor& matrix, Descriptor& order) {
  const std::int64_t rows = matrix.axis(0).extent;
  if (matrix.axis(1).extent != rows) {
    throw ShapeError(fmt::format("reverse_cuthill_mckee: the matrix is {} x {}, but must be square",
                                 rows, matrix.axis(1).extent));
  }
  make_unfilled(DenseVector::structure.with_element(type.index), std::array{rows}, order);
  IntegerWriter(order.values, type.index).visit([&]<class Node>(Node* nodes) {
    BandOrder<Node>(type, matrix).write(nodes);
  });
}

} // namespace spardial::detail
