#include "kernels/spgemm/repeated_rows.hpp"

#include "compiler/emit/index_runs.hpp"

namespace spardial::compiler {

RepeatedRows::RepeatedRows(RowPairs& pairs, Val table, ElementType key)
    : pairs_(pairs), f_(pairs.function()), e_(f_.emitter()), table_(table), key_(key),
      lanes_(PointEmitter::applies(f_.statement()) ? 4 : 1) {}

Val RepeatedRows::right_repeats(Val row, Val move) {
  const Val columns = f_.extent(RowPairs::column_loop);
  const Val stored_move = e_.from_index(move, key_);
  const auto compare = [&] {
    const Val repeats = is_moved_row(f_, pairs_.right(), row, row - move, move);
    e_.when(repeats & (row < columns), [&] { e_.store(stored_move, table_, row); });
    return repeats;
  };
  return or_else(e_.load(table_, minimum(row, columns)) == stored_move, compare);
}

Val RepeatedRows::repeats(Val row) {
  const Segments& left = pairs_.left();
  const std::pair<Val, Val> now = left.bounds(row);
  const std::pair<Val, Val> before = left.bounds(row + -1);
  const Val length = now.second - now.first;
  const Val zero = e_.index(0);
  return and_then((length == before.second - before.first) & (zero < length), [&] {
    const Val move = left.column(now.first) - left.column(before.first);
    const auto all_of_right = [&] {
      const Val stop = advance_while(now.first, [&](Val entry) {
        return and_then(entry < now.second,
                        [&] { return right_repeats(left.column(entry), move); });
      });
      return stop == now.second;
    };
    const Val fits_key = maximum(move, zero - move) < f_.extent(RowPairs::column_loop);
    return and_then(fits_key & is_moved_row(f_, left, row, row + -1, move),
                    [&] { return or_else(move == zero, all_of_right); });
  });
}

// A lane for each row. The model's columns find the sums of all.
void RepeatedRows::add_products(Val model, const Vals& rows, bool are_moved, Val sums) {
  const Segments& left = pairs_.left();
  const auto [begin, end] = left.bounds(model);
  Vals starts;
  for (const Val row : rows) {
    starts.push_back(left.start(row));
  }
  e_.loop(e_.index(0), end - begin, 1, [&, begin = begin](Val outer) {
    const RowPairs::Pair guide = pairs_.pair_at(RowPairs::at_row(model), begin + outer);
    std::vector<RowPairs::Pair> own;
    own.reserve(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) {
      own.push_back(pairs_.pair_at(RowPairs::at_row(rows[lane]), starts[lane] + outer));
    }
    pairs_.walk(guide, 2, {}, [&](const RowPairs::Products& products, const Vals& none) {
      Vals places;
      Vals totals;
      for (Point all : products) {
        all.known = {};
        all.supply = [&](int tensor) {
          Vals values;
          for (const RowPairs::Pair& pair : own) {
            const Val entry = are_moved ? all.entry + (pair.first - guide.first) : all.entry;
            values.push_back(pairs_.load(tensor, pairs_.product_at(pair, entry)));
          }
          return e_.from_lanes(values);
        };
        places.push_back(e_.to_index(e_.load(table_, RowPairs::column(all))));
        totals.push_back(pairs_.accumulate(e_.load(sums, places.back(), lanes_), all));
      }
      for (std::size_t next = 0; next < places.size(); ++next) {
        e_.store(totals[next], sums, places[next]);
      }
      return none;
    });
  });
}

void RepeatedRows::write(Val model, Val end, Val start, Val length, Val sums) {
  const Val zero = e_.index(0);
  const Val indices = f_.indices(0, 1);
  const ElementType index = f_.statement().result().type.index;
  const auto first_column = [&](Val row) { return pairs_.left().column(pairs_.left().start(row)); };
  const auto start_of = [&](Val row) { return start + ((row - model) * length); };
  e_.loop(zero, length, 1, [&](Val entry) {
    const Val column = e_.to_index(e_.load(indices, start + entry));
    e_.store(e_.from_index(entry * lanes_, key_), table_, column);
  });
  e_.loop(model + 1, end, lanes_, [&](Val first) {
    // Spare lanes do the last row again.
    Vals rows;
    Val moves = zero;
    for (int lane = 0; lane < lanes_; ++lane) {
      rows.push_back(minimum(first + lane, end + -1));
      moves = moves | (first_column(rows.back()) - first_column(model));
    }
    const auto add = [&](bool are_moved) {
      add_products(model, rows, are_moved, sums);
      return Vals{};
    };
    e_.branch(moves == zero, [&] { return add(false); }, [&] { return add(true); });
    e_.loop(zero, length, 1, [&](Val entry) {
      const Val totals = pairs_.epilogue(e_.load(sums, entry * lanes_, lanes_), {});
      e_.store(pairs_.identity(lanes_), sums, entry * lanes_);
      for (int lane = 0; lane < lanes_; ++lane) {
        e_.store(e_.lane(totals, lane), f_.values(0), start_of(rows[lane]) + entry);
      }
    });
  });
  e_.loop(model + 1, end, 1, [&](Val row) {
    copy_shifted({indices, index, start_of(row)}, {indices, index, start}, length,
                 first_column(row) - first_column(model));
  });
}

} // namespace spardial::compiler
