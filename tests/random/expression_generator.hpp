// Random assignments that the typed headers would accept, with extents still unknown.
#pragma once

#include "expression.hpp"
#include "random.hpp"

#include <optional>
#include <vector>

namespace random_test {

/// How an extent follows from an earlier one. The dimension after a term or a factor is the rest.
enum class Share : std::uint8_t { none, term, one, rest_of_sum, factor, rest_of_product, at_most };

/// An unknown extent.
struct Dimension {
  /// So that the blocks of every format divide it.
  int multiple = 1;
  /// An earlier dimension that it is no shorter than.
  std::optional<std::size_t> at_least{};
  Share share = Share::none;
  std::optional<std::size_t> whole{};
};

/// Positions in the list of dimensions.
using Shape = std::vector<std::size_t>;

/// A place in the expression where a tensor stands.
struct Slot {
  TensorType type;
  Shape shape;
  /// The first slot that may hold the same object.
  std::size_t original = 0;
};

struct Blueprint {
  Expression expression;
  std::vector<Dimension> dimensions;
  std::vector<Slot> slots;
  /// The sets of loops that the reference will run, by which the extents are kept small.
  std::vector<Shape> loop_nests;
  Slot destination;
  bool owns_destination = true;
  /// A slot of the destination's type, which may therefore be the destination.
  std::optional<std::size_t> partner;
  /// Whether its CSR operands should nearly all be optimized.
  bool is_for_optimize = false;
};

Blueprint draw_blueprint(Random& random);

} // namespace random_test
