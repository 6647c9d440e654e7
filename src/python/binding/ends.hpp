// One end of each edge of a graph, and the sparse tensors that message passing walks.
#pragma once

#include "tensor.hpp"

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

namespace spardial::python {

/// It is a copy, so no later write reaches a kernel.
class Ends {
public:
  static constexpr std::int64_t max_count = std::numeric_limits<std::int32_t>::max() - 1;

  /// Whether an array is a vector of 32-bit or 64-bit integers, perhaps expanded along further
  /// dimensions, whose length is from 1 to max_count.
  static bool can_read(const Buffer& index);

  explicit Ends(const Buffer& index);

  [[nodiscard]] bool equals(const Buffer& index) const;

  [[nodiscard]] std::int64_t size() const { return nodes_.extents[0]; }

  /// One more than the greatest node. It exceeds max_count if any is negative or too great.
  [[nodiscard]] std::int64_t bound() const { return bound_; }

  [[nodiscard]] const Buffer& nodes() const { return nodes_; }

  /// Where the edges of each of `rows` nodes start among those of by_nodes().
  Buffer offsets(std::int64_t rows) { return group(rows, nullptr).offsets; }

  /// T(node, edge, other node). With no other ends, the third index is the edge again.
  /// Throws ShapeError unless all nodes lie within the extents.
  Tensor by_nodes(std::int64_t rows, std::int64_t columns, const Ends* other);

  /// T(edge, node, other node), on the same terms.
  Tensor by_edges(std::int64_t rows, std::int64_t columns, const Ends& other);

private:
  /// The edges in the order of their nodes, and for one node in their own.
  struct Groups {
    Buffer offsets;
    Buffer edges;
    Buffer others{};
    /// The nodes that `others` were taken from. Holding them keeps their address unique.
    Owner source{};
  };

  void require_within(std::int64_t rows, std::int64_t count) const;
  const Groups& group(std::int64_t rows, const Ends* other);

  Buffer nodes_;
  std::int64_t bound_ = 0;
  Buffer counting_;
  std::vector<Groups> groups_;
};

} // namespace spardial::python
