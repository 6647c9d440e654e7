#include "kernels/structure/column_ranks.hpp"

#include "compiler/emit/index_runs.hpp"
#include "compiler/emit/ranges.hpp"

#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinTypes.h>

namespace spardial::compiler {
namespace {

constexpr int word_bits = 64;

// In cycles for each column. Counting takes one for every vector of the others.
constexpr int cost_of_bits = 4;
constexpr int cost_of_tree = 16;

} // namespace

ColumnRanks::ColumnRanks(KernelFunction& function, Val columns, ElementType type)
    : e_(function.emitter()), columns_(columns), type_(type), ranks_(function.row_scratch(type)),
      words_(function.row_scratch(e_.builder().getIndexType(), 1)),
      word_count_((function.extent(1) / word_bits) + 1), set_(function, function.extent(1)) {}

void ColumnRanks::for_each(Val length, const Visit& visit) {
  const Val counting = length * (length / e_.lanes_of(type_));
  const Val tree = length * cost_of_tree;
  either((length * cost_of_bits) + word_count_ < minimum(counting, tree),
         [&] { by_bits(length, visit); },
         [&] {
           either(
               counting <= tree, [&] { by_counting(length, visit); },
               [&] { by_tree(length, visit); });
         });
}

void ColumnRanks::by_counting(Val length, const Visit& visit) {
  const int lanes = e_.lanes_of(type_);
  const auto in_one_vector = [&] {
    const Val own = e_.load(columns_, e_.index(0), lanes);
    const auto count_smaller = [&](Val other, const Vals& smaller) {
      return Vals{smaller[0] -
                  ones_where(e_.broadcast(e_.load(columns_, other), lanes) < own, type_)};
    };
    e_.store(e_.fold(e_.index(0), length, 1, {number_like(own, 0)}, count_smaller)[0], ranks_,
             e_.index(0));
  };
  either(length <= e_.index(lanes), in_one_vector,
         [&] { rank_keys(columns_, type_, length, ranks_); });
  e_.loop(e_.index(0), length, 1,
          [&](Val item) { visit(item, e_.to_index(e_.load(ranks_, item))); });
}

void ColumnRanks::by_bits(Val length, const Visit& visit) {
  const Val zero = e_.index(0);
  e_.loop(zero, word_count_, 1, [&](Val word) { e_.store(zero, words_, word); });
  e_.loop(zero, length, 1, [&](Val item) {
    const Val word = column(item) / word_bits;
    e_.store(e_.load(words_, word) | (e_.index(1) << (column(item) % word_bits)), words_, word);
  });
  e_.fold(zero, word_count_, 1, {zero}, [&](Val word, const Vals& before) {
    e_.store(before[0], words_, word_count_ + word);
    return Vals{before[0] + e_.count_bits(e_.load(words_, word))};
  });
  e_.loop(zero, length, 1, [&](Val item) {
    const Val word = column(item) / word_bits;
    const Val earlier = e_.load(words_, word) & lowest_bits(column(item) % word_bits);
    visit(item, e_.load(words_, word_count_ + word) + e_.count_bits(earlier));
  });
}

// The ranks serve as a dense row that has the item of each column.
void ColumnRanks::by_tree(Val length, const Visit& visit) {
  set_.clear();
  e_.loop(e_.index(0), length, 1, [&](Val item) {
    set_.insert(column(item));
    e_.store(e_.from_index(item, type_), ranks_, column(item));
  });
  set_.for_each([&](Val own, Val rank) { visit(e_.to_index(e_.load(ranks_, own)), rank); });
}

} // namespace spardial::compiler
