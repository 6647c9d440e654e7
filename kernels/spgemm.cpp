// SpGEMM by rows, each coming out sorted without a comparison sort.
//
// Matches  C(i,k) = reduce_j term(A(i,j), B(j,k), ...), all three compressed by rows.
// Emits    a pass that counts and a pass that writes. For each row, from the number of products
//          and the span of their columns, the cheapest of:
//            mark    a byte for each column hit; then scan the span, 64 bytes at a time
//            summary the same, with a byte for every 64 columns, so that the scan skips the rest
//            list    the columns as they come; then place each by counting the smaller ones
//          The sums grow in a dense row, which is left clear. Into a pattern that is given, one
//          pass reads that row back at the pattern's columns.
// Why      Sorting costs more than the products do. Marks need no branch and no load, and both the
//          scan and the counting run on whole vectors.
#include "compiler/row_pairs.hpp"
#include "kernels/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;
using detail::Output;

constexpr int group = 64;

bool matches(const Program& program) {
  return (program.output == Output::segments || program.output == Output::given_pattern) &&
         RowPairs::applies(program, false);
}

class SortedProduct {
public:
  SortedProduct(KernelFunction& function, Pass pass)
      : f_(function), e_(function.emitter()), pairs_(function, pass), writes_(pass == Pass::write),
        key_(function.program().result().type.index == ElementType::i32 ? ElementType::i32
                                                                        : ElementType::i64),
        sums_(f_.row_scratch(pairs_.reduction().type)), list_(f_.row_scratch(key_)),
        places_(f_.row_scratch(key_)), marks_(f_.row_scratch(ElementType::u8)),
        summary_(f_.row_scratch(ElementType::u8)) {}

  void emit() {
    clear_scratch();
    if (f_.program().output == Output::given_pattern) {
      pairs_.for_each_row([&](const Point& row) { fill_pattern(row); });
      return;
    }
    pairs_.for_each_row([&](const Point& row) {
      const RowPairs::Reach reach = pairs_.reach(row);
      const Val span = e_.select(reach.first < reach.last, reach.last - reach.first, e_.index(0));
      const Val start =
          writes_ ? e_.to_index(e_.load(f_.offsets(0, 1), row.coordinates[0])) : e_.index(0);
      const auto by_marks = [&] { return Vals{scan_marks(row, reach, start)}; };
      const auto by_summary = [&] { return Vals{scan_summary(row, reach, start)}; };
      const auto by_list = [&] { return Vals{place_list(row, start)}; };
      // Counting takes a step for each pair of columns and vector; a summary, one for 64 groups and
      // several for each column found.
      const Val few =
          e_.select(reach.products < e_.index(1 << 16), reach.products, e_.index(1 << 16));
      const Val listable =
          few * few / e_.lanes_of(key_) < (few * 8) + (span / (group * group / 2)) + 1;
      const Val end = e_.branch(span / (group / 2) < reach.products, by_marks,
                                [&] { return e_.branch(listable, by_list, by_summary); })[0];
      if (!writes_) {
        e_.store(end, f_.counters(), row.coordinates[0]);
      }
    });
  }

private:
  Val byte(int value, int lanes = 1) {
    return e_.broadcast(e_.constant(value, ElementType::u8), lanes);
  }

  void clear_scratch() {
    e_.loop(e_.index(0), f_.extent(RowPairs::column_loop), group, [&](Val column) {
      e_.store(byte(0, group), marks_, column);
      e_.store(byte(0, group), summary_, column / group);
      const ElementType type = pairs_.reduction().type;
      const int lanes = is_complex(type) ? 1 : e_.lanes_of(type);
      if (writes_) {
        e_.loop(column, column + group, lanes,
                [&](Val at) { e_.store(pairs_.identity(lanes), sums_, at); });
      }
    });
  }

  Vals add_products(const Point& row, const Vals& start, const Emitter::Body& note) {
    return pairs_.for_each_product(row, start, [&](const Point& point, const Vals& carried) {
      const Val column = point.coordinates[RowPairs::column_loop];
      if (writes_) {
        e_.store(pairs_.accumulate(e_.load(sums_, column), point), sums_, column);
      }
      return note(column, carried);
    });
  }

  void write_entry(Val column, Val place) {
    e_.store(e_.from_index(column, f_.program().result().type.index), f_.indices(0, 1), place);
    e_.store(e_.load(sums_, column), f_.values(0), place);
    e_.store(pairs_.identity(), sums_, column);
  }

  Val take_bits(Val bytes, Val first) {
    const Val bits = e_.nonzero_lanes(e_.load(bytes, first, group));
    e_.store(byte(0, group), bytes, first);
    return bits;
  }

  // Writes the marked columns of one group, and returns the next place.
  Val take_group(Val first, Val place) {
    const Val bits = take_bits(marks_, first);
    if (!writes_) {
      return place + e_.count_bits(bits);
    }
    return e_.fold_bits(bits, {place}, [&](Val bit, const Vals& next) {
      write_entry(first + bit, next[0]);
      return Vals{next[0] + 1};
    })[0];
  }

  Val scan_marks(const Point& row, const RowPairs::Reach& reach, Val start) {
    add_products(row, {}, [&](Val column, const Vals& none) {
      e_.store(byte(1), marks_, column);
      return none;
    });
    return e_.fold(
        round_down(reach.first, group), reach.last, group, {start},
        [&](Val first, const Vals& place) { return Vals{take_group(first, place[0])}; })[0];
  }

  Val scan_summary(const Point& row, const RowPairs::Reach& reach, Val start) {
    add_products(row, {}, [&](Val column, const Vals& none) {
      e_.store(byte(1), marks_, column);
      e_.store(byte(1), summary_, column / group);
      return none;
    });
    return e_.fold(round_down(reach.first / group, group), (reach.last + (group - 1)) / group,
                   group, {start}, [&](Val first, const Vals& outer) {
                     return e_.fold_bits(take_bits(summary_, first), outer,
                                         [&](Val bit, const Vals& place) {
                                           return Vals{take_group((first + bit) * group, place[0])};
                                         });
                   })[0];
  }

  // The pattern's columns take their sums. Any mark that is left then belongs to none of them.
  void fill_pattern(const Point& row) {
    const Val hit = add_products(row, {e_.index(0)}, [&](Val column, const Vals& count) {
      return Vals{count[0] + 1 - exchange_mark(column, 1)};
    })[0];
    const Segments pattern(f_, 0);
    const auto [begin, end] = pattern.bounds(row.coordinates[0]);
    const Val left = e_.fold(begin, end, 1, {hit}, [&](Val place, const Vals& count) {
      const Val column = pattern.column(place);
      const Val marked = exchange_mark(column, 0);
      const Val zero = e_.constant(0, pairs_.reduction().type);
      e_.store(e_.select(e_.index(0) < marked, e_.load(sums_, column), zero), f_.values(0), place);
      e_.store(pairs_.identity(), sums_, column);
      return Vals{count[0] - marked};
    })[0];
    e_.when(e_.index(0) < left, [&] {
      pairs_.for_each_product(row, {}, [&](const Point& point, const Vals& none) {
        const Val column = point.coordinates[RowPairs::column_loop];
        e_.when(e_.index(0) < exchange_mark(column, 0),
                [&] { e_.store(column + 1, f_.counters(), row.coordinates[0]); });
        return none;
      });
    });
  }

  Val exchange_mark(Val column, int mark) {
    const Val old = e_.to_index(e_.load(marks_, column));
    e_.store(byte(mark), marks_, column);
    return old;
  }

  Val place_list(const Point& row, Val start) {
    const Val zero = e_.index(0);
    const Val count = add_products(row, {zero}, [&](Val column, const Vals& length) {
      const Val known = exchange_mark(column, 1);
      e_.store(e_.from_index(column, key_), list_, length[0]);
      return Vals{length[0] + 1 - known};
    })[0];
    const int lanes = e_.lanes_of(key_);
    const auto key = [&](int value) { return e_.broadcast(e_.constant(value, key_), lanes); };
    // Lanes past the list's end hold old keys, whose places are never read.
    e_.loop(zero, writes_ ? count : zero, lanes, [&](Val first) {
      const Val keys = e_.load(list_, first, lanes);
      const Vals smaller = e_.fold(zero, count, 1, {key(0)}, [&](Val other, const Vals& so_far) {
        const Val is_smaller = e_.broadcast(e_.load(list_, other), lanes) < keys;
        return Vals{e_.select(is_smaller, so_far[0] + key(1), so_far[0])};
      });
      e_.store(smaller[0], places_, first);
    });
    e_.loop(zero, count, 1, [&](Val item) {
      const Val column = e_.to_index(e_.load(list_, item));
      e_.store(byte(0), marks_, column);
      if (writes_) {
        write_entry(column, start + e_.to_index(e_.load(places_, item)));
      }
    });
    return start + count;
  }

  KernelFunction& f_;
  Emitter& e_;
  RowPairs pairs_;
  bool writes_;
  /// A signed type for the listed columns.
  ElementType key_;
  Val sums_;
  Val list_;
  Val places_;
  Val marks_;
  Val summary_;
};

} // namespace

const Schedule spgemm{"spgemm", matches, [](KernelFunction& function, Pass pass) {
                        SortedProduct(function, pass).emit();
                      }};

} // namespace spardial::kernels
