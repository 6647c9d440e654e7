// SpMV on a matrix that optimize() has packed into slices. packed_format.hpp has the layout.
//
// Matches  y(i) = epilogue(reduce_j term(A(i,j), x(j), ...)), with any term and any reduction.
// Emits    for each panel, the sums of its rows, into y or a scratch:
//            runs    eight rows to a vector, x and the values loaded whole
//            slices  eight rows or blocks of rows to a vector, x loaded lane by lane
//            lines   one row along the vector, then the horizontal sum
//            tiles   entry by entry, in the order of x
//          and then the epilogue, on vectors of the panel's rows.
// Why      No row has a branch or a horizontal sum of its own, neighbouring loops have the same
//          length, and an entry costs at most two bytes of index where the columns are near.
#include "compiler/emit/point_emitter.hpp"
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;
using detail::PackedArray;
using detail::PackedNumber;
using detail::Packing;
namespace slices = detail::slices;

constexpr std::int64_t lanes = slices::lanes;

bool matches_sliced_spmv(const Statement& statement) {
  return statement.packing() == Packing::slices || statement.packing() == Packing::coded_slices;
}

// The next item in each of the streams. Runs count places instead of slots.
struct Cursor {
  Val word;
  Val half;
  Val slot;

  [[nodiscard]] Vals all() const { return {word, half, slot}; }
};

class SlicedProduct {
public:
  explicit SlicedProduct(KernelFunction& function)
      : f_(function), e_(function.emitter()), statement_(function.statement()), points_(function),
        matrix_(sparse_loads(statement_.formula)[0]->id),
        words_(f_.packed(matrix_, PackedArray::words)),
        halves_(f_.packed(matrix_, PackedArray::halves)),
        is_coded_(statement_.packing() == Packing::coded_slices),
        slot_stride_(is_coded_ ? e_.index(1) : f_.packed(matrix_, PackedNumber::slot_stride)),
        gathers_(e_.target().has_fast_gather && terms_are_contiguous(statement_, 1)),
        sums_in_place_(statement_.formula.is(Kind::reduce) &&
                       statement_.result().has_unit_stride(0) &&
                       statement_.formula.type == statement_.result().type.element),
        sums_(sums_in_place_ ? f_.values(0)
                             : f_.fixed_scratch(points_.reduction().type, slices::max_panel_rows)) {
  }

  void emit() {
    const auto [first, last] = f_.share_parts(0, f_.packed(matrix_, PackedNumber::panel_count));
    e_.loop(first, last, 1, [&](Val panel) { emit_panel(panel); });
  }

private:
  Val read(Val stream, Val position) { return e_.to_index(e_.load(stream, position)); }
  Val word(Val position) { return read(words_, position); }
  Val half(Val position) { return read(halves_, position); }

  void emit_panel(Val panel) {
    const auto field = [&](int which) {
      return read(f_.packed(matrix_, PackedArray::panels), (panel * slices::panel_fields) + which);
    };
    first_row_ = field(slices::row);
    first_sum_ = sums_in_place_ ? first_row_ : e_.index(0);
    const Val rows = field(slices::panel_fields + int{slices::row}) - first_row_;

    Cursor at = section({field(slices::word), field(slices::half), field(slices::place)},
                        [&](const Cursor& run) { return emit_run(run); });
    at.slot = field(slices::slot) * slot_stride_;
    for (int height = 1; height <= slices::tallest; ++height) {
      for (const bool is_narrow : {true, false}) {
        at = section(at, [&](const Cursor& slice) { return emit_slice(slice, height, is_narrow); });
      }
    }
    for (const bool is_narrow : {true, false}) {
      at = section(at, [&](const Cursor& line) { return emit_line(line, is_narrow); });
    }
    e_.when(e_.index(0) < word(at.word), [&] {
      each_row(rows, [&](Val row, int count) { put(points_.identity(count), row); });
      section(at, [&](const Cursor& tile) { return emit_tile(tile); });
    });
    if (!sums_in_place_) {
      each_row(rows, [&](Val row, int count) {
        const Point point{{first_row_ + row, {}}, {}, 0, count};
        points_.store_dense(points_.epilogue(e_.load(sums_, row, count), point), point);
      });
    }
  }

  Cursor section(Cursor at, const std::function<Cursor(const Cursor&)>& item) {
    const Val count = word(at.word);
    at.word = at.word + 1;
    const Vals end = e_.fold(e_.index(0), count, 1, at.all(), [&](Val /*item*/, const Vals& now) {
      return item({now[0], now[1], now[2]}).all();
    });
    return {end[0], end[1], end[2]};
  }

  void each_row(Val rows, const std::function<void(Val row, int count)>& body) {
    const Val whole = round_down(rows, lanes);
    e_.loop(e_.index(0), whole, lanes, [&](Val row) { body(row, lanes); });
    e_.loop(whole, rows, 1, [&](Val row) { body(row, 1); });
  }

  void put(Val sums, Val row) { e_.store(sums, sums_, first_sum_ + row); }

  Val values(Val slot, int count) {
    if (!is_coded_) {
      return e_.load(f_.values(matrix_), slot, count);
    }
    Vals looked_up;
    for (int lane = 0; lane < count; ++lane) {
      const Val code = read(f_.packed(matrix_, PackedArray::codes), slot + lane);
      looked_up.push_back(e_.load(f_.values(matrix_), code));
    }
    return e_.from_lanes(looked_up);
  }

  // A step's columns, as Point wants them. Without a base they are wide.
  Vals columns(Val position, Val base) {
    if (gathers_) {
      const Val stored = e_.load(base ? halves_ : words_, position, lanes);
      return {!base ? stored
                    : e_.convert(stored, ElementType::u16, ElementType::i32) +
                          e_.broadcast(e_.from_index(base, ElementType::i32), lanes)};
    }
    Vals each;
    // In pairs, which balances the loads against the shifts.
    const std::int64_t span = std::int64_t{1} << (base ? 16U : 32U);
    for (std::int64_t lane = 0; lane < lanes; lane += 2) {
      const Val stored = e_.load(base ? halves_ : words_, position + lane, 2);
      const Val pair =
          e_.to_index(e_.reinterpret(stored, base ? ElementType::u32 : ElementType::u64));
      for (const Val column : {pair % span, pair / span}) {
        each.push_back(base ? base + column : column);
      }
    }
    return each;
  }

  // The lanes differ in their rows too, so what the row indexes is loaded at `rows`.
  Val accumulate(Val partial, Point point, Val stored, const std::function<Val(int)>& at_rows) {
    point.known = {matrix_, stored};
    point.supply = [&](int tensor) {
      return detail::contains(statement_.tensors[tensor].loops, 0) ? at_rows(tensor) : Val();
    };
    return points_.accumulate(partial, point);
  }

  Cursor emit_run(const Cursor& at) {
    const Val row = word(at.word);
    const Val length = word(at.word + 1);
    const Val diagonals = word(at.word + 2);
    const auto place = [&](Val which) {
      return read(f_.packed(matrix_, PackedArray::places), at.slot + which);
    };
    const Val slice_step = place(e_.index(slices::slice_step));
    const Val row_step = place(e_.index(slices::row_step));
    // Several at a time share the loads of columns and places, and hide each other's latency.
    // Steady ones share their values too, and none of them overlaps another.
    const auto emit_slices = [&](Val first, int count, bool are_steady) {
      Vals skipped;
      Vals moved;
      for (int slice = 0; slice < count; ++slice) {
        const Val start = (first * lanes) + (slice * lanes);
        skipped.push_back(are_steady ? start : minimum(start, length + -lanes));
        moved.push_back(are_steady ? e_.index(0)
                                   : ((first + slice) * slice_step) + (skipped.back() * row_step));
      }
      const Vals sums =
          e_.fold(e_.index(0), diagonals, 1, Vals(count, points_.identity(lanes)),
                  [&](Val diagonal, Vals partial) {
                    const Val column = word(at.word + 3 + diagonal);
                    const Val start = place(diagonal + slices::first_diagonal);
                    for (int slice = 0; slice < count; ++slice) {
                      const Vals corner{first_row_ + row + skipped[slice], skipped[slice] + column};
                      const Val stored = e_.load(f_.packed(matrix_, PackedArray::run_values),
                                                 moved[slice] + start, lanes);
                      partial[slice] = accumulate(
                          partial[slice], {corner, {}, 1, lanes}, stored,
                          [&](int tensor) { return points_.load(tensor, {corner, {}, 0, lanes}); });
                    }
                    return partial;
                  });
      for (int slice = 0; slice < count; ++slice) {
        put(sums[slice], row + skipped[slice]);
      }
    };
    const Val count = (length + (lanes - 1)) / lanes;
    const Val paired = round_down(count, 2);
    const Val zero = e_.index(0);
    const Val steady =
        e_.select(slice_step + row_step == zero, round_down(length / lanes, 4), zero);
    e_.loop(zero, steady, 4, [&](Val first) { emit_slices(first, 4, true); });
    e_.loop(steady, paired, 2, [&](Val first) { emit_slices(first, 2, false); });
    e_.when(paired < count, [&] { emit_slices(paired, 1, false); });
    return {at.word + 3 + diagonals, at.half, at.slot + slices::first_diagonal + diagonals};
  }

  Cursor emit_slice(Cursor at, int height, bool is_narrow) {
    const Val zero = e_.index(0);
    const Val whole = half(at.half);
    const Val ragged = half(at.half + 1);
    const Val rows = at.half + 2;
    at.half = rows + e_.select(zero < ragged, e_.index(2 * lanes), e_.index(lanes));
    const Val base = is_narrow ? word(std::exchange(at.word, at.word + 1)) : Val();
    Val& position = is_narrow ? at.half : at.word;

    // Carries the sums, then the position of the columns, then the slot.
    const auto step = [&](Vals state, Val mask) {
      const Point point{{zero, zero}, {}, 1, lanes, {}, columns(state[height], base)};
      for (int below = 0; below < height; ++below) {
        const auto at_rows = [&](int tensor) {
          Vals each;
          for (std::int64_t lane = 0; lane < lanes; ++lane) {
            each.push_back(points_.load(tensor, {{first_row_ + half(rows + lane) + below, {}}}));
          }
          return e_.from_lanes(each);
        };
        const Val stored = values(state.back() + (below * lanes), lanes);
        const Val next = accumulate(state[below], point, stored, at_rows);
        state[below] = mask ? e_.select(mask, next, state[below]) : next;
      }
      state[height] = state[height] + lanes;
      state.back() = state.back() + (slot_stride_ * (height * lanes));
      return state;
    };
    Vals state(height, points_.identity(lanes));
    state.insert(state.end(), {position, at.slot});
    state = e_.fold(zero, whole, 1, state,
                    [&](Val /*step*/, const Vals& now) { return step(now, {}); });
    state = e_.fold(zero, ragged, 1, state, [&](Val done, const Vals& now) {
      const Val lengths =
          e_.convert(e_.load(halves_, rows + lanes, lanes), ElementType::u16, ElementType::i32);
      return step(now, e_.broadcast(e_.from_index(done, ElementType::i32), lanes) < lengths);
    });
    const auto put_lanes = [&] {
      for (int lane = 0; lane < lanes; ++lane) {
        const Val row = half(rows + lane);
        for (int below = 0; below < height; ++below) {
          put(e_.lane(state[below], lane), row + below);
        }
      }
      return Vals{};
    };
    if (height == 1) {
      // Rows of one length are in ascending order, so the first and the last tell if they are
      // consecutive.
      const Val gaps = half(rows + (lanes - 1)) - half(rows) + (1 - lanes);
      const auto put_whole = [&] {
        put(state[0], half(rows));
        return Vals{};
      };
      e_.branch(gaps + (ragged * slices::narrow_span) == zero, put_whole, put_lanes);
    } else {
      put_lanes();
    }
    position = state[height];
    at.slot = state.back();
    return at;
  }

  Cursor emit_line(Cursor at, bool is_narrow) {
    const Val row = word(at.word);
    const Val length = word(at.word + 1);
    const Val base = is_narrow ? word(at.word + 2) : Val();
    at.word = at.word + (is_narrow ? 3 : 2);
    Val& position = is_narrow ? at.half : at.word;
    const auto step = [&](Val done, Val partial) {
      Point point{{first_row_ + row, row}, {}, 1, lanes, {}, columns(position + done, base)};
      point.known = {matrix_, values(at.slot + (done * slot_stride_), lanes)};
      return points_.accumulate(partial, point);
    };
    const Val whole = round_down(length, lanes);
    const Vals sums = e_.fold(e_.index(0), whole, lanes, {points_.identity(lanes)},
                              [&](Val done, const Vals& now) { return Vals{step(done, now[0])}; });
    const auto with_rest = [&] {
      return Vals{e_.select(e_.first_lanes(length - whole, lanes), step(whole, sums[0]), sums[0])};
    };
    put(points_.narrow(e_.branch(whole < length, with_rest, [&] { return Vals{sums[0]}; })[0]),
        row);
    const Val padded = round_down(length + (lanes - 1), lanes);
    position = position + padded;
    at.slot = at.slot + (padded * slot_stride_);
    return at;
  }

  Cursor emit_tile(const Cursor& at) {
    const Val base = word(at.word);
    const Val end = at.word + 2 + word(at.word + 1);
    const Vals slot = e_.fold(at.word + 2, end, 1, {at.slot}, [&](Val entry, const Vals& now) {
      const Val both = word(entry);
      const Val row = both % slices::narrow_span;
      Point point{{first_row_ + row, base + (both / slices::narrow_span)}};
      point.known = {matrix_, values(now[0], 1)};
      put(points_.accumulate(e_.load(sums_, first_sum_ + row), point), row);
      return Vals{now[0] + slot_stride_};
    });
    return {end, at.half, slot[0]};
  }

  KernelFunction& f_;
  Emitter& e_;
  const Statement& statement_;
  PointEmitter points_;
  int matrix_;
  Val words_;
  Val halves_;
  bool is_coded_;
  Val slot_stride_;
  bool gathers_;
  /// There is no epilogue, so the sums are made in the result.
  bool sums_in_place_;
  Val sums_;
  Val first_row_;
  Val first_sum_;
};

} // namespace

extern const Schedule sliced_spmv{"sliced_spmv", matches_sliced_spmv, emit_with<SlicedProduct>};

} // namespace spardial::kernels
