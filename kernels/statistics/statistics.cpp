// The count, the variance or the arg-maximum of each row or column.
//
// Matches  spardial.count, spardial.variance and spardial.argmax.
// Emits    along the rows: for a variance, the mean and then the squared distances from it.
//          across them: one pass that updates a few words for each column, by Welford's recurrence
//          for a variance. Parts of the rows have their own words, which Chan's formula joins.
// Why      The matrix is read from memory once, and no sum of squares meets a squared mean.
#include "compiler/emit/schedule.hpp"
#include "kernels/statistics/matrix_rows.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;
using detail::Kind;

class Statistics {
public:
  explicit Statistics(KernelFunction& function)
      : f_(function), e_(function.emitter()), rows_(function),
        kind_(function.statement().formula.kind) {}

  void emit() {
    if (f_.statement().splittable) {
      e_.loop(e_.index(0), f_.extent(0), 1, [&](Val row) { store(row, along(row)); });
    } else {
      across();
    }
  }

private:
  static constexpr ElementType real = ElementType::f64;
  static constexpr ElementType whole = ElementType::i64;

  Val add(Val a, Val b) { return e_.call(Function::add, real, {a, b}); }
  Val subtract(Val a, Val b) { return e_.call(Function::subtract, real, {a, b}); }
  Val multiply(Val a, Val b) { return e_.call(Function::multiply, real, {a, b}); }
  Val divide(Val a, Val b) { return e_.call(Function::divide, real, {a, b}); }
  Val as_real(Val index) { return e_.convert(e_.from_index(index, whole), whole, real); }

  [[nodiscard]] ElementType word_type() const { return kind_ == Kind::variance ? real : whole; }

  void store(Val position, Val value) {
    e_.store(e_.convert(value, word_type(), f_.statement().result().type.element), f_.values(0),
             position * f_.stride(0, 0));
  }

  // The state of a column is its count; its count, mean and sum of squared distances; or the place
  // of its greatest value and the key of that.
  Vals empty_state() {
    const Val zero = e_.constant(0, word_type());
    if (kind_ == Kind::argmax) {
      return {e_.constant(-1, whole), zero};
    }
    return Vals(kind_ == Kind::variance ? 3 : 1, zero);
  }

  Vals greater_of(const Vals& earlier, const Vals& later) {
    const Val none = number_like(earlier[0], -1);
    const Val wins = (none < later[0]) & ((earlier[0] == none) | (earlier[1] < later[1]));
    return {e_.select(wins, later[0], earlier[0]), e_.select(wins, later[1], earlier[1])};
  }

  Vals updated(const Vals& state, Val value, Val place) {
    if (kind_ == Kind::count) {
      return {state[0] + number_like(state[0], 1)};
    }
    if (kind_ == Kind::argmax) {
      const ElementType key = order_key_type(rows_.element());
      return greater_of(state, {e_.from_index(place, whole),
                                e_.convert(order_key(value, rows_.element()), key, whole)});
    }
    const Val one = e_.constant(1, real);
    const Val number = e_.convert(value, rows_.element(), real);
    const Val count = add(state[0], one);
    const Val distance = subtract(number, state[1]);
    // The reciprocal does not wait for the mean.
    const Val mean = e_.multiply_add(distance, divide(one, count), state[1], real);
    return {count, mean, e_.multiply_add(distance, subtract(number, mean), state[2], real)};
  }

  Vals joined(const Vals& a, const Vals& b) {
    if (kind_ != Kind::variance) {
      return kind_ == Kind::count ? Vals{a[0] + b[0]} : greater_of(a, b);
    }
    const Val count = add(a[0], b[0]);
    const Val share = divide(b[0], e_.call(Function::max, real, {count, e_.constant(1, real)}));
    const Val distance = subtract(b[1], a[1]);
    const Val step = multiply(distance, share);
    return {count, add(a[1], step), add(add(a[2], b[2]), multiply(multiply(step, a[0]), distance))};
  }

  // The absent entries are so many zeros more.
  Val finished(const Vals& state) {
    if (kind_ != Kind::variance) {
      return state[0];
    }
    const Val zero = e_.constant(0, real);
    const Vals all = joined(state, {subtract(as_real(f_.extent(0)), state[0]), zero, zero});
    return divide(all[2], as_real(maximum(f_.extent(0), e_.index(1))));
  }

  Val sum_over(Val row, const std::function<Val(Val number)>& term) {
    const auto [begin, end] = rows_.entries(row);
    const int lanes = rows_.is_contiguous() ? e_.lanes_of(real) : 1;
    const bool masks = lanes > 1 && e_.target().has_masks;
    const Val zero = e_.constant(0, real);
    const auto add_from = [&, end = end](int count) {
      return [&, count](Val entry, const Vals& sum) {
        const Val mask = masks ? e_.first_lanes(end - entry, count) : Val();
        const Val own =
            term(e_.convert(rows_.value(row, entry, count, mask), rows_.element(), real));
        return Vals{add(sum[0], masks ? e_.select(mask, own, zero) : own)};
      };
    };
    const Val rest = masks ? end : begin + round_down(end - begin, lanes);
    Val sums = e_.fold(begin, rest, lanes, {e_.broadcast(zero, lanes)}, add_from(lanes))[0];
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
      sums = add(sums, exchange_lanes(sums, distance));
    }
    return masks ? e_.lane(sums, 0) : e_.fold(rest, end, 1, {e_.lane(sums, 0)}, add_from(1))[0];
  }

  Val along(Val row) {
    const auto [begin, end] = rows_.entries(row);
    if (kind_ == Kind::count) {
      return e_.from_index(end - begin, whole);
    }
    if (kind_ == Kind::argmax) {
      return e_.fold(begin, end, 1, empty_state(), [&](Val entry, const Vals& state) {
        return updated(state, rows_.value(row, entry), rows_.column(entry));
      })[0];
    }
    const Val length = as_real(maximum(f_.extent(1), e_.index(1)));
    const Val mean = divide(sum_over(row, [](Val number) { return number; }), length);
    const Val squares = sum_over(row, [&](Val number) {
      const Val distance = subtract(number, mean);
      return multiply(distance, distance);
    });
    const Val absent = as_real(f_.extent(1) - (end - begin));
    return divide(add(squares, multiply(multiply(mean, absent), mean)), length);
  }

  // The first row of a part, such that all parts have about equally many entries.
  Val first_row_of(Val part, Val parts) {
    const Val rows = f_.extent(0);
    if (!rows_.is_sparse()) {
      return e_.select(part == parts, rows, share_of({e_.index(0), rows}, part, parts).first);
    }
    const Segments matrix(f_, 1);
    const Val entry = share_of({matrix.start(e_.index(0)), matrix.start(rows)}, part, parts).first;
    const Val row =
        bisect(e_.index(0), rows + 1, [&](Val own) { return matrix.start(own) <= entry; });
    return e_.select(part == parts, rows, row);
  }

  void across() {
    const Val zero = e_.index(0);
    const Vals empty = empty_state();
    const auto words = std::ssize(empty);
    const Val columns = f_.extent(1);
    const Val scratch = f_.fixed_scratch(word_type(), words, {1});
    const Range turn = f_.part(detail::Parts::joined_in_scratch);
    const Val part = turn.first;
    const Val parts = turn.second;
    const auto load = [&](Val own, Val column) {
      Vals state;
      for (int word = 0; word < words; ++word) {
        state.push_back(e_.load(scratch, (((own * columns) + column) * words) + word));
      }
      return state;
    };
    const auto keep = [&](Val column, const Vals& state) {
      for (int word = 0; word < words; ++word) {
        e_.store(state[word], scratch, (((part * columns) + column) * words) + word);
      }
    };
    const auto update = [&](Val row, Range entries) {
      e_.loop(entries.first, entries.second, 1, [&](Val entry) {
        const Val column = rows_.column(entry);
        keep(column, updated(load(part, column), rows_.value(row, entry), row));
      });
    };
    e_.when(part < parts, [&] {
      e_.loop(zero, columns, 1, [&](Val column) { keep(column, empty); });
      const Val first = first_row_of(part, parts);
      const Val last = first_row_of(part + 1, parts);
      if (kind_ != Kind::argmax && rows_.is_sparse() && !rows_.access().layout.windowed) {
        update(zero, {Segments(f_, 1).start(first), Segments(f_, 1).start(last)});
      } else {
        e_.loop(first, last, 1, [&](Val row) { update(row, rows_.entries(row)); });
      }
    });
    e_.when((parts == e_.index(1)) | (parts <= part), [&] {
      const Range own = share_of({zero, columns}, maximum(part - parts, zero), parts);
      e_.loop(own.first, own.second, 1, [&](Val column) {
        store(column, finished(e_.fold(e_.index(1), parts, 1, load(zero, column),
                                       [&](Val other, const Vals& state) {
                                         return joined(state, load(other, column));
                                       })));
      });
    });
  }

  KernelFunction& f_;
  Emitter& e_;
  MatrixRows rows_;
  Kind kind_;
};

} // namespace

extern const Schedule statistics = structural_schedule<Kind::count, Kind::variance, Kind::argmax>(
    "statistics", emit_with<Statistics>);

} // namespace spardial::kernels
