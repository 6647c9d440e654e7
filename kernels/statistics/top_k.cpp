// The k greatest entries of each row, of a matrix or of a sparse product that is never stored.
//
// Matches  spardial.top_k, with any product by rows that feeds it.
// Emits    for a product: a symbolic phase that only bounds each row by its number of terms; then
//          each row summed in a dense one, chosen from, and cleared.
// Why      The product is computed once, is not sorted, and needs no memory but a row's.
#include "compiler/emit/row_output.hpp"
#include "compiler/emit/schedule.hpp"
#include "kernels/spgemm/product_phase.hpp"
#include "kernels/statistics/matrix_rows.hpp"
#include "kernels/statistics/selection.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

int loop_of_k(const Statement& statement) { return statement.formula.operands[1].loops[0]; }

class StoredTop {
public:
  explicit StoredTop(KernelFunction& function)
      : f_(function), e_(function.emitter()), out_(function), rows_(function),
        result_(function.statement().result().type) {}

  void emit_symbolic_phase() {
    if (result_.is_list()) {
      fold_listed_rows([](Val /*row*/, Range /*places*/) {});
    } else {
      out_.count([&](Val row) { return kept_of(row); });
    }
  }

  void emit_numeric_phase() {
    const ElementType label = result_.index == ElementType::i32 ? result_.index : ElementType::i64;
    f_.lay_scratch_along(loop_of_k(f_.statement()));
    Selection selection(f_, order_key_type(rows_.element()), label);
    const auto write_row = [&](Val row, Range places) {
      const Range own = rows_.entries(row);
      const Val count = own.second - own.first;
      const Val kept = places.second - places.first;
      const auto write = [&](Val item, Val rank) {
        store(row, own.first + item, places.first + rank);
      };
      const auto candidate = [&](Val item) {
        return Selection::Candidate{order_key(rows_.value(row, own.first + item), rows_.element()),
                                    e_.from_index(item, label)};
      };
      either((e_.index(0) < kept) & (kept < count),
             [&] { selection.choose(count, kept, candidate, write); },
             [&] { e_.loop(e_.index(0), kept, 1, [&](Val item) { write(item, item); }); });
    };
    result_.is_list() ? fold_listed_rows(write_row) : out_.write(write_row);
  }

private:
  Val kept_of(Val row) {
    const auto [begin, end] = rows_.entries(row);
    return minimum(end - begin, f_.extent(loop_of_k(f_.statement())));
  }

  void fold_listed_rows(const RowOutput::RowBody& body) {
    const Val zero = e_.index(0);
    const Val listed = e_.to_index(e_.load(f_.offsets(1, 0), e_.index(1)));
    const Vals total = e_.fold(zero, listed, 1, {zero}, [&](Val row, const Vals& place) {
      const Val end = place[0] + kept_of(row);
      body(row, {place[0], end});
      return Vals{end};
    });
    e_.store(total[0], f_.counters(), zero);
  }

  void store(Val row, Val entry, Val place) {
    out_.store(place, rows_.column(entry), rows_.value(row, entry), rows_.element());
    if (result_.is_list()) {
      e_.store(e_.convert(e_.load(f_.indices(1, 0), row), rows_.access().type.index, result_.index),
               f_.indices(0, 0), place);
    }
  }

  KernelFunction& f_;
  Emitter& e_;
  RowOutput out_;
  MatrixRows rows_;
  const detail::TensorType& result_;
};

class ProductTop : ProductPhase {
public:
  explicit ProductTop(KernelFunction& function)
      : ProductPhase(function, Phase::numeric), out_(function),
        type_(function.statement().formula.operands[0].type),
        k_(function.extent(loop_of_k(function.statement()))), list_(function.row_scratch(key)) {}

  void emit_symbolic_phase() {
    out_.count([&](Val row) {
      const auto [begin, end] = pairs.left().bounds(row);
      const auto may_grow = [&, end = end](const Vals& in) { return (in[0] < end) & (in[1] < k_); };
      const Vals terms = repeat_while({begin, e.index(0)}, may_grow, [&](const Vals& in) {
        const auto [first, last] = pairs.right().bounds(pairs.left().column(in[0]));
        return Vals{in[0] + 1, in[1] + (last - first)};
      });
      return minimum(terms[1], k_);
    });
  }

  void emit_numeric_phase() {
    const Val zero = e.index(0);
    Selection selection(f, order_key_type(type_), key);
    e.when(zero < scratch_note(), [&] { clear_sums_and_marks(all_columns()); });
    e.fold(zero, f.extent(0), 1, {out_.start()}, [&](Val row, const Vals& place) {
      const Val count = sum_row(RowPairs::at_row(row));
      const Val kept = minimum(count, k_);
      const auto candidate = [&](Val item) {
        const Val column = e.load(list_, item);
        return Selection::Candidate{order_key(value(e.to_index(column)), type_), column};
      };
      e.when(zero < kept, [&] {
        selection.choose(count, kept, candidate, [&](Val column, Val rank) {
          out_.store(place[0] + rank, column, value(column), type_);
        });
      });
      e.loop(zero, count, 1, [&](Val item) {
        const Val column = e.to_index(e.load(list_, item));
        e.store(pairs.identity(), sums, column);
        e.store(byte(0), marks, column);
      });
      out_.set_end(row, place[0] + kept);
      return Vals{place[0] + kept};
    });
  }

private:
  Val value(Val column) { return e.convert(e.load(sums, column), pairs.reduction().type, type_); }

  // Lists the columns that get a term, and returns their number.
  Val sum_row(const Point& row) {
    // Scanning so many marks takes as long as listing one product does.
    constexpr int marks_per_product = 4;
    const RowPairs::Reach reach = pairs.reach(row);
    const auto by_listing = [&] {
      return pairs.for_each_product(row, 1, {e.index(0)},
                                    [&](const Products& one, const Vals& count) {
                                      pairs.add_to_row(sums, one);
                                      const Val column = RowPairs::column(one[0]);
                                      const Val known = exchange_mark(column, 1);
                                      e.store(e.from_index(column, key), list_, count[0]);
                                      return Vals{count[0] + 1 - known};
                                    });
    };
    const auto by_scanning = [&] {
      pairs.for_each_product(row, products_per_step, {},
                             [&](const Products& some, const Vals& none) {
                               pairs.add_to_row(sums, some);
                               mark(some);
                               return none;
                             });
      return e.fold(round_down(reach.first, group), reach.last, group, {e.index(0)},
                    [&](Val first, const Vals& before) {
                      return e.fold_bits(take_bits(marks, first), before,
                                         [&](Val bit, const Vals& count) {
                                           e.store(e.from_index(first + bit, key), list_, count[0]);
                                           return Vals{count[0] + 1};
                                         });
                    });
    };
    return e.branch(reach.last - reach.first < reach.products * marks_per_product, by_scanning,
                    by_listing)[0];
  }

  RowOutput out_;
  ElementType type_;
  Val k_;
  Val list_;
};

void emit_top_k(KernelFunction& function, Phase phase) {
  function.statement().reduction() == nullptr ? emit_phases<StoredTop>(function, phase)
                                              : emit_phases<ProductTop>(function, phase);
}

} // namespace

extern const Schedule top_k = structural_schedule<detail::Kind::top_k>("top_k", emit_top_k);

} // namespace spardial::kernels
