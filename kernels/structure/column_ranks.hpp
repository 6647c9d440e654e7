// The place of each of a row's columns in their sorted order, without a comparison sort. A few are
// counted against each other. More get a bit each, in a flat row of words if that is short beside
// them, and else in a tree.
#pragma once

#include "kernels/spgemm/column_set.hpp"

namespace spardial::compiler {

class ColumnRanks {
public:
  using Visit = std::function<void(Val item, Val rank)>;

  /// `columns` is a row of the scratch with distinct columns of the result. It takes some more.
  ColumnRanks(KernelFunction& function, Val columns, ElementType type);

  /// Visits the first `length` items of the list, in any order.
  void for_each(Val length, const Visit& visit);

private:
  Val column(Val item) { return e_.to_index(e_.load(columns_, item)); }
  void by_counting(Val length, const Visit& visit);
  void by_bits(Val length, const Visit& visit);
  void by_tree(Val length, const Visit& visit);

  Emitter& e_;
  Val columns_;
  ElementType type_;
  Val ranks_;
  /// The bits, and then for each of their words how many the earlier ones have.
  Val words_;
  Val word_count_;
  ColumnSet set_;
};

} // namespace spardial::compiler
