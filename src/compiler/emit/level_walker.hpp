// The levels of a statement's one sparse operand, of any rank, in a product with dense tensors.
#pragma once

#include "compiler/emit/ranges.hpp"
#include "compiler/emit/width_tiles.hpp"

#include <optional>

namespace spardial::compiler {

/// Where the dimensions of a dense result come from.
struct ProductShape {
  int tensor = 0;
  /// The one level of the sparse operand that is not reduced.
  int kept_level = 0;
  /// The one loop that the sparse operand lacks, or -1.
  int width_loop = -1;
};

/// None unless the operand is not windowed, and one reduction gives a vector or a matrix.
std::optional<ProductShape> product_shape(const Statement& statement);

class LevelWalker {
public:
  /// `point.entry` is the position in the level.
  using Body = std::function<Vals(const Point& point, const Vals& carried)>;

  LevelWalker(KernelFunction& function, int tensor)
      : f_(function), e_(function.emitter()), tensor_(tensor),
        access_(function.statement().tensors[tensor]) {}

  /// The point above the first level.
  [[nodiscard]] Point root() const;

  /// The positions in a level that lie under a position of the one before.
  [[nodiscard]] Range children(int level, Val parent) const;

  /// The coordinate at a position of a level that is not dense.
  [[nodiscard]] Val coordinate(int level, Val position) const;

  /// The first position of a range whose coordinate is at least `wanted`, or else its end.
  [[nodiscard]] Val lower_bound(int level, Range range, Val wanted) const;

  /// Emits the loops over a range of one level's positions, and over all that lies under them down
  /// to the level `last`.
  Vals fold(int level, Range range, int last, const Point& parent, const Vals& initial,
            const Body& body) const;

  /// Folds over the entries below a point, from the level after `level` down.
  Vals fold_entries(int level, const Point& point, const Vals& initial, const Body& body) const;

private:
  Vals descend(int level, int last, const Point& point, const Vals& initial,
               const Body& body) const;

  KernelFunction& f_;
  Emitter& e_;
  int tensor_;
  const Access& access_;
};

} // namespace spardial::compiler
