#include "ends.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace spardial::python {
namespace {

Buffer new_integers(std::int64_t count) {
  std::shared_ptr<void> memory(operator new(count * sizeof(std::int32_t)),
                               [](void* held) { operator delete(held); });
  return {memory.get(), ElementType::i32, 1, {count}, {1}, std::move(memory)};
}

std::int32_t* integers(const Buffer& buffer) { return static_cast<std::int32_t*>(buffer.data); }

template <class Function> auto with_index_type(const Buffer& index, const Function& function) {
  return index.element == ElementType::i64 ? function(static_cast<const std::int64_t*>(index.data))
                                           : function(static_cast<const std::int32_t*>(index.data));
}

} // namespace

bool Ends::can_read(const Buffer& index) {
  bool is_vector = index.rank > 0;
  for (int k = 1; k < index.rank; ++k) {
    is_vector =
        is_vector && (index.extents[k] == 1 || (index.extents[k] > 1 && index.strides[k] == 0));
  }
  return is_vector && index.extents[0] > 0 && index.extents[0] <= max_count &&
         (index.element == ElementType::i64 || index.element == ElementType::i32);
}

Ends::Ends(const Buffer& index) : nodes_(new_integers(index.extents[0])) {
  // Without its sign, a negative node is too great.
  const std::uint64_t greatest = with_index_type(index, [&](const auto* given) {
    std::uint64_t found = 0;
    std::int32_t* const nodes = integers(nodes_);
    for (std::int64_t edge = 0, count = size(), step = index.strides[0]; edge < count; ++edge) {
      const std::int64_t node = given[edge * step];
      nodes[edge] = static_cast<std::int32_t>(node);
      found = std::max(found, static_cast<std::uint64_t>(node));
    }
    return found;
  });
  bound_ = static_cast<std::int64_t>(std::min<std::uint64_t>(greatest, max_count)) + 1;
}

bool Ends::equals(const Buffer& index) const {
  if (index.extents[0] != size()) {
    return false;
  }
  return with_index_type(index, [&](const auto* given) {
    const std::int32_t* const nodes = integers(nodes_);
    for (std::int64_t edge = 0, count = size(), step = index.strides[0]; edge < count; ++edge) {
      if (nodes[edge] != given[edge * step]) {
        return false;
      }
    }
    return true;
  });
}

void Ends::require_within(std::int64_t rows, std::int64_t count) const {
  if (bound_ > rows || rows > max_count || size() != count) {
    throw ShapeError(fmt::format("edges: {} ends below {} do not fit {} edges and {} nodes", size(),
                                 bound_, count, rows));
  }
}

const Ends::Groups& Ends::group(std::int64_t rows, const Ends* other) {
  require_within(rows, size());
  const auto known = std::ranges::find_if(groups_, [&](const Groups& own) {
    return own.offsets.extents[0] == rows + 1 &&
           (other == nullptr || own.source == other->nodes_.owner);
  });
  if (known != groups_.end()) {
    return *known;
  }
  Groups made{new_integers(rows + 2), new_integers(size())};
  if (other != nullptr) {
    made.others = new_integers(size());
    made.source = other->nodes_.owner;
  }
  // Each count lies two places on, so that the cursors end up as the offsets.
  std::int32_t* const offsets = integers(made.offsets);
  std::int32_t* const edges = integers(made.edges);
  std::int32_t* const others = integers(made.others);
  const std::int32_t* const sources = other == nullptr ? nullptr : integers(other->nodes_);
  const std::span nodes(integers(nodes_), size());
  std::fill_n(offsets, rows + 2, 0);
  for (const std::int32_t node : nodes) {
    ++offsets[std::int64_t{node} + 2];
  }
  std::partial_sum(offsets, offsets + rows + 2, offsets);
  for (std::int32_t edge = 0; const std::int32_t node : nodes) {
    const std::int32_t place = offsets[node + 1]++;
    if (sources != nullptr) {
      others[place] = sources[edge];
    }
    edges[place] = edge++;
  }
  made.offsets.extents[0] = rows + 1;
  return groups_.emplace_back(std::move(made));
}

Tensor Ends::by_nodes(std::int64_t rows, std::int64_t columns, const Ends* other) {
  if (other != nullptr) {
    other->require_within(columns, size());
  }
  const Groups& own = group(rows, other);
  return Tensor::incidence(std::array{rows, size(), other == nullptr ? size() : columns},
                           own.offsets, own.edges, other == nullptr ? own.edges : own.others);
}

Tensor Ends::by_edges(std::int64_t rows, std::int64_t columns, const Ends& other) {
  require_within(rows, size());
  other.require_within(columns, size());
  if (counting_.data == nullptr) {
    counting_ = new_integers(size() + 1);
    std::iota(integers(counting_), integers(counting_) + size() + 1, 0);
  }
  return Tensor::incidence(std::array{size(), rows, columns}, counting_, nodes_, other.nodes_);
}

} // namespace spardial::python
