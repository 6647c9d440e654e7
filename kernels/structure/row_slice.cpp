// A slice of a matrix by rows: any list of its rows, and a range or any list of its columns.
//
// Matches  spardial.slice.
// Emits    for a range of columns: a count of the smaller columns by vectors, or for a long row a
//            bisection; then a copy of the stretch between.
//          for a list of columns: each entry's new column from a table, written as they come.
//            Unless the list ascends, a second pass puts each row in order.
// Why      No branch depends on whether an entry is kept, and no row needs a comparison sort.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/row_output.hpp"
#include "compiler/emit/schedule.hpp"
#include "ir/selector_tables.hpp"
#include "kernels/structure/column_ranks.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;
using detail::column_table::List;

class RowSlice {
public:
  explicit RowSlice(KernelFunction& function)
      : f_(function), e_(function.emitter()), out_(function), source_(function, 1),
        selector_(static_cast<int>(function.statement().tensors.size()) - 1),
        key_(function.statement().tensors[selector_].type.element),
        keeps_columns_(source_.access().loop_of_level(1) == 1),
        lists_columns_(!keeps_columns_ && function.statement().tensors[selector_].type.rank == 1) {}

  void emit_symbolic_phase() {
    const auto whole_rows = [&] {
      out_.count([&](Val row) {
        const auto [begin, end] = entries_of(row);
        return end - begin;
      });
    };
    if (keeps_columns_) {
      whole_rows();
    } else if (!lists_columns_) {
      out_.count([&](Val row) { return find_range(row); });
    } else {
      either(is(List::permutation), whole_rows, [&] {
        either(is(List::with_repeats), [&] { count_repeats(); }, [&] { count_kept(); });
      });
    }
  }

  void emit_numeric_phase() {
    if (lists_columns_) {
      either(is(List::with_repeats), [&] { write_repeats(); }, [&] { write_kept(); });
      either(is(List::ascending), [] {}, [&] { sort_rows(); });
      return;
    }
    const Val shift = keeps_columns_ ? e_.index(0) : e_.index(0) - first_column();
    out_.write([&](Val row, Range places) {
      prefetch_after(row);
      const Val begin = keeps_columns_ ? entries_of(row).first : out_.note(row);
      out_.copy(source_, {begin, begin + (places.second - places.first)}, places.first, shift);
    });
  }

private:
  [[nodiscard]] bool lists_rows() const { return source_.access().loop_of_level(0) != 0; }

  Range entries_of(Val row) {
    return source_.bounds(lists_rows() ? e_.to_index(e_.load(f_.values(2), row)) : row);
  }

  // The hardware's prefetcher cannot know the rows of a list.
  void prefetch_after(Val row) {
    constexpr std::int64_t ahead = 8;
    if (lists_rows()) {
      e_.prefetch(f_.offsets(1, 1), e_.to_index(e_.load(f_.values(2), minimum(row + (2 * ahead),
                                                                              f_.extent(0) + -1))));
      const Val entry = entries_of(minimum(row + ahead, f_.extent(0) + -1)).first;
      e_.prefetch(f_.indices(1, 1), entry);
      e_.prefetch(f_.values(1), entry);
      e_.prefetch(f_.values(1), entry + 8);
    }
  }

  Val first_column() { return e_.to_index(f_.number(selector_)); }

  // Notes where the kept entries start, and returns their number.
  Val find_range(Val row) {
    constexpr int lanes = 8;
    constexpr int short_row = 8 * lanes;
    const Range own = entries_of(row);
    const Access& matrix = source_.access();
    const Vals bounds{first_column(), first_column() + f_.extent(1)};
    const auto by_counting = [&] {
      return e_.fold(
          own.first, own.second, lanes, {own.first, own.first}, [&](Val entry, Vals ends) {
            const Val columns = e_.convert(e_.load(f_.indices(1, 1), entry, lanes),
                                           matrix.type.index, ElementType::i64);
            const Val inside = lowest_bits(minimum(own.second - entry, e_.index(lanes)));
            for (std::size_t side = 0; side < 2; ++side) {
              const Val bound = e_.broadcast(e_.from_index(bounds[side], ElementType::i64), lanes);
              ends[side] = ends[side] + e_.count_bits(lane_bits(columns < bound) & inside);
            }
            return ends;
          });
    };
    const auto by_bisection = [&] {
      Vals ends;
      for (const Val bound : bounds) {
        ends.push_back(
            partition_point(own, [&](Val entry) { return source_.column(entry) < bound; }));
      }
      return ends;
    };
    const Val can_count = (own.second - own.first <= e_.index(short_row)) &
                          (own.second + lanes <= source_.start(f_.extent(matrix.loop_of_level(0))));
    const Vals ends =
        matrix.layout.windowed ? by_bisection() : e_.branch(can_count, by_counting, by_bisection);
    out_.set_note(row, ends[0]);
    return ends[1] - ends[0];
  }

  Val table(Val position) { return e_.load(f_.values(selector_), position); }

  Val is(List kind) {
    return e_.to_index(table(e_.index(detail::column_table::kind))) ==
           e_.index(static_cast<int>(kind));
  }

  // These give -1 for none.
  Val first_place(Val entry) {
    return table(source_.column(entry) + detail::column_table::first_places);
  }
  Val next_place(Val place) {
    return table(f_.extent(source_.access().loop_of_level(1)) + e_.to_index(place) +
                 detail::column_table::first_places);
  }
  Val is_place(Val place) { return number_like(place, -1) < place; }
  Val one_if_place(Val place) { return e_.select(is_place(place), e_.index(1), e_.index(0)); }

  // `visit` takes a place and the number of those before it. Returns the number of all.
  Val for_each_place(Range entries,
                     const std::function<void(Val entry, Val place, Val rank)>& visit) {
    return e_.fold(
        entries.first, entries.second, 1, {e_.index(0)}, [&](Val entry, const Vals& count) {
          const Vals last = repeat_while(
              {first_place(entry), count[0]}, [&](const Vals& in) { return is_place(in[0]); },
              [&](const Vals& in) {
                visit(entry, in[0], in[1]);
                return Vals{next_place(in[0]), in[1] + 1};
              });
          return Vals{last[1]};
        })[0];
  }

  void count_repeats() {
    out_.count([&](Val row) { return for_each_place(entries_of(row), [](Val, Val, Val) {}); });
  }

  void count_kept() {
    out_.count([&](Val row) {
      prefetch_after(row);
      const auto [begin, end] = entries_of(row);
      return e_.fold(begin, end, 1, {e_.index(0)}, [&](Val entry, const Vals& count) {
        return Vals{count[0] + one_if_place(first_place(entry))};
      })[0];
    });
  }

  Val value(Val entry) { return e_.load(f_.values(1), entry); }
  [[nodiscard]] ElementType element() const { return source_.access().type.element; }

  void write_entry(Val entry, Val column, Val place) {
    out_.store(place, e_.to_index(column), value(entry), element());
  }

  void write_repeats() {
    out_.write([&](Val row, Range places) {
      for_each_place(entries_of(row), [&](Val entry, Val column, Val rank) {
        write_entry(entry, column, places.first + rank);
      });
    });
  }

  void write_kept() {
    // Every entry is written, and the place moves on only after one that is kept.
    const auto fill = [&](Val first_entry, Range places) {
      repeat_while(
          {first_entry, places.first}, [&](const Vals& in) { return in[1] < places.second; },
          [&](const Vals& in) {
            const Val column = first_place(in[0]);
            write_entry(in[0], column, in[1]);
            return Vals{in[0] + 1, in[1] + one_if_place(column)};
          });
    };
    if (!lists_rows() && !source_.access().layout.windowed) {
      fill(source_.start(e_.index(0)), {out_.start(), out_.end()});
      return;
    }
    out_.write([&](Val row, Range places) {
      prefetch_after(row);
      fill(entries_of(row).first, places);
    });
  }

  // Sorting a row as soon as it is written would make its vectors wait for each of its stores.
  void sort_rows() {
    const detail::TensorType& result = f_.statement().result().type;
    const Val values = f_.row_scratch(result.element);
    const Val columns = f_.row_scratch(key_);
    ColumnRanks ranks(f_, columns, key_);
    const Val end = out_.end();
    out_.write([&](Val /*row*/, Range places) {
      const auto list = [&](Val from, ElementType type, Val to, ElementType listed) {
        for_each_vector(places, end, e_.lanes_of(listed), [&](Val place, int lanes) {
          e_.store(e_.convert(e_.load(from, place, lanes), type, listed), to, place - places.first);
        });
      };
      list(f_.indices(0, 1), result.index, columns, key_);
      list(f_.values(0), result.element, values, result.element);
      ranks.for_each(places.second - places.first, [&](Val item, Val rank) {
        out_.store(places.first + rank, e_.to_index(e_.load(columns, item)), e_.load(values, item),
                   result.element);
      });
    });
  }

  KernelFunction& f_;
  Emitter& e_;
  RowOutput out_;
  Segments source_;
  /// The tensor that chooses the columns, if any does.
  int selector_;
  ElementType key_;
  bool keeps_columns_;
  bool lists_columns_;
};

} // namespace

extern const Schedule row_slice =
    structural_schedule<detail::Kind::slice>("slice", emit_phases<RowSlice>);

} // namespace spardial::kernels
