// The sums that a kernel of row blocks leaves, one for each block and each scalar result.
#pragma once

#include "ir/program.hpp"

#include <spardial/detail/graph.hpp>

namespace spardial::detail {

class PartialSums {
public:
  explicit PartialSums(const Program& program);

  [[nodiscard]] bool empty() const { return sums_.empty(); }

  /// How many words the blocks before the one of this row fill.
  [[nodiscard]] std::int64_t words_before(std::int64_t row) const {
    return row / block_rows * words_per_block_;
  }

  /// Writes each scalar result. The blocks are added in pairs, in an order that only `rows`
  /// decides.
  void add_up(const std::int64_t* words, std::int64_t rows, Arguments tensors) const;

private:
  struct Sum {
    int argument;
    ElementType type;
    std::int64_t first_word;
  };

  std::vector<Sum> sums_;
  std::int64_t words_per_block_ = 0;
};

} // namespace spardial::detail
