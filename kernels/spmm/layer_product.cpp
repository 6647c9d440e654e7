// A pruned layer: the product of a dense matrix with the transpose of an optimized one.
//
// Matches  Y(t,i) = epilogue(reduce_j term(A(i,j), X(t,j), ...)). A is in row groups, and X and Y
//          are contiguous along j and i. The rows t are called tokens.
// Emits    for each tile of tokens, of a few cache lines:
//            inputs[j, :] = X[tile, j], transposed in registers
//            for each run of up to 128 consecutive rows of A:
//              for each part of a row i, in the order of A's tiles of columns:
//                sums[i, :] += the part's values[p] * inputs[columns[p], :], in registers
//              Y[tile, run] = epilogue(sums), transposed in registers
// Why      With vectors along the tokens an entry needs no gather. A tile of columns keeps its
//          inputs in the first-level cache, and neither transposition leaves the second.
#include "ir/layer_product.hpp"

#include "compiler/emit/point_emitter.hpp"
#include "compiler/emit/schedule.hpp"

#include <algorithm>
#include <span>

namespace spardial::kernels {
namespace {

using namespace compiler;
using detail::PackedArray;
namespace groups = detail::row_groups;

constexpr int row_loop = 0;
constexpr int column_loop = 1;
constexpr int token_loop = 2;

// The inspector cuts its tiles of columns for so many cache lines of tokens.
constexpr int lines_per_tile = 4;

// Loads set the pace, so with AVX-512 one load brings the values of so many entries.
constexpr int values_per_load = 4;

constexpr int tokens_ahead = 4;
constexpr int weights_ahead = 512;

bool matches_layer_product(const Statement& statement) {
  return statement.packing() == detail::Packing::row_groups &&
         detail::layer_input(statement) != nullptr &&
         statement.reduction()->loops[0] == column_loop;
}

// Narrower vectors come with fewer registers, and with a smaller first-level cache.
int lines_for(const Target& target) {
  return target.vector_bytes == cache_line ? lines_per_tile : (target.vector_bytes / 16) + 1;
}

// Transposes a square of vectors, by exchanging ever larger blocks across its diagonal.
Vals transposed(Vals square) {
  const auto side = std::ssize(square);
  for (std::int64_t distance = 1; distance < side; distance *= 2) {
    std::vector<std::int64_t> upper(side);
    std::vector<std::int64_t> lower(side);
    for (std::int64_t lane = 0; lane < side; ++lane) {
      upper[lane] = lane / distance % 2 == 0 ? lane : side + lane - distance;
      lower[lane] = upper[lane] + distance;
    }
    for (std::int64_t row = 0; row < side; ++row) {
      if (row / distance % 2 == 0) {
        const Val a = square[row];
        const Val b = square[row + distance];
        square[row] = a.emitter().shuffle(a, b, upper);
        square[row + distance] = a.emitter().shuffle(a, b, lower);
      }
    }
  }
  return square;
}

/// Consecutive tokens. The scratches hold `lines` cache lines for each column or row.
struct TokenTile {
  Val first;
  Val count;
  Val lines;
};

/// Groups of one height that follow each other, and together have all entries of consecutive rows.
struct Run {
  Val first;
  Val rows;
  Val groups;
  Val height;
};

/// Some entries of a row. They have consecutive columns in the layout, and slots `step` apart
/// or else consecutive.
struct Part {
  Val row;
  Val length;
  Val column;
  Val slot;
  Val step{};
};

class LayerProduct {
public:
  explicit LayerProduct(KernelFunction& function)
      : f_(function), e_(function.emitter()), points_(function),
        matrix_(sparse_loads(function.statement().formula)[0]->id),
        input_(detail::layer_input(function.statement())->id),
        lanes_(e_.lanes_of(points_.reduction().type)),
        vectors_per_line_(cache_line / e_.target().vector_bytes), line_(lanes_ * vectors_per_line_),
        max_lines_(lines_for(e_.target())) {
    f_.lay_scratch_along(column_loop);
    inputs_ = f_.row_scratch(f_.statement().tensors[input_].type.element, max_lines_ * line_);
    sums_ = f_.local_buffer(points_.reduction().type, groups::max_tiled_rows * max_lines_ * line_);
    turned_ = f_.local_buffer(points_.reduction().type, groups::max_tiled_rows * lanes_);
  }

  // Threads share the pairs of a line of tokens and a panel. So they take different tokens where
  // there are many, and different panels where there are few.
  void emit() {
    const Val panels = f_.packed(matrix_, detail::PackedNumber::panel_count);
    const Val tokens = f_.extent(token_loop);
    const Val lines = (tokens + (line_ - 1)) / line_;
    const auto [first, last] = f_.share_parts(row_loop, lines * panels);
    // Each call transposes its own inputs, so a thread should make only one.
    f_.share({.loop = row_loop, .rereads = true});
    e_.loop(e_.index(0), lines, max_lines_, [&](Val line) {
      const TokenTile tile{line * line_,
                           minimum(tokens - (line * line_), e_.index(max_lines_) * line_),
                           minimum(lines - line, e_.index(max_lines_))};
      const auto panel_at = [&](Val pair) {
        return minimum(quotient(maximum(pair - (line * panels), e_.index(0)), tile.lines), panels);
      };
      const Val begin = panel_at(first);
      const Val end = panel_at(last);
      e_.when(begin < end, [&] {
        transpose_inputs(tile);
        e_.loop(begin, end, 1, [&](Val panel) { emit_panel(panel, tile); });
      });
    });
  }

private:
  Val quotient(Val a, Val b) {
    constexpr ElementType whole = ElementType::i64;
    return e_.to_index(
        e_.call(Function::divide, whole, {e_.from_index(a, whole), e_.from_index(b, whole)}));
  }

  Val read(PackedArray array, Val position) {
    return e_.to_index(e_.load(f_.packed(matrix_, array), position));
  }
  Val word(Val position) { return read(PackedArray::words, position); }

  // Calls `body` with the number of the tile's vectors, as a constant.
  Vals by_width(const TokenTile& tile, const std::function<Vals(int)>& body, int lines = 1) {
    const auto here = [&] { return body(lines * vectors_per_line_); };
    return lines == max_lines_ ? here() : e_.branch(tile.lines == e_.index(lines), here, [&] {
      return by_width(tile, body, lines + 1);
    });
  }

  // Spare lanes repeat the last token, so that they hold nothing slow or illegal to compute with.
  void transpose_inputs(const TokenTile& tile) {
    const Val width = tile.lines * line_;
    const Val columns = f_.extent(column_loop);
    const Val whole = round_down(columns, lanes_);
    e_.loop(e_.index(0), width, lanes_, [&](Val start) {
      const auto load = [&](int lane, Val column, int lanes) {
        const Val token = tile.first + minimum(start + lane, tile.count + -1);
        return points_.load(input_, {{column, column, token}, {}, column_loop, lanes});
      };
      e_.loop(e_.index(0), whole, lanes_, [&](Val column) {
        Vals square;
        for (int lane = 0; lane < lanes_; ++lane) {
          square.push_back(load(lane, column, lanes_));
        }
        square = transposed(square);
        for (int lane = 0; lane < lanes_; ++lane) {
          e_.store(square[lane], inputs_, ((column + lane) * width) + start);
        }
      });
      e_.loop(whole, columns, 1, [&](Val column) {
        for (int lane = 0; lane < lanes_; ++lane) {
          e_.store(load(lane, column, 1), inputs_, (column * width) + start + lane);
        }
      });
    });
  }

  // A cursor has the PanelFields.
  void emit_panel(Val panel, const TokenTile& tile) {
    Vals cursor;
    for (int field = 0; field < groups::panel_fields; ++field) {
      cursor.push_back(read(PackedArray::panels, (panel * groups::panel_fields) + field));
    }
    e_.fold(e_.index(0), e_.index(groups::sections), 1, cursor,
            [&](Val section, const Vals& now) { return emit_section(section, now, tile); });
  }

  // The tiled section is one run. The others are cut into runs of neighbouring rows.
  Vals emit_section(Val section, Vals cursor, const TokenTile& tile) {
    Val height = e_.index(1);
    for (const groups::Section block : {groups::pairs, groups::triples, groups::sixes}) {
      height = e_.select(section == e_.index(block), e_.index(groups::heights[block]), height);
    }
    const Val is_tiled = section == e_.index(groups::tiles);
    const Val head = cursor[groups::word];
    const Val begin = head + e_.select(is_tiled, e_.index(3), e_.index(1));
    const Val end = begin + (word(begin + -1) * 2);
    cursor[groups::word] = begin;
    // The loop also carries what is left. Tiles do not list their empty rows, which may be all.
    cursor.push_back(e_.select(is_tiled, word(head + 1), end - begin));
    const auto is_left = [&](const Vals& now) { return e_.index(0) < now.back(); };
    cursor = repeat_while(cursor, is_left, [&](Vals now) {
      now.pop_back();
      const Vals run = e_.branch(
          is_tiled, [&] { return Vals{word(head), word(head + 1), word(head + 2)}; },
          [&] { return find_run(now[groups::word], end, height); });
      now = emit_run({run[0], run[1], run[2], height}, now, tile);
      now.push_back(end - now[groups::word]);
      return now;
    });
    cursor.pop_back();
    return cursor;
  }

  // Gives the first row, the rows and the groups of the run that starts at a word.
  Vals find_run(Val begin, Val end, Val height) {
    const Val first = word(begin);
    const Val limit =
        minimum((end - begin) / 2, quotient(e_.index(groups::max_tiled_rows), height));
    const Val count = advance_while(e_.index(1), [&](Val group) {
      return and_then(group < limit,
                      [&] { return word(begin + (group * 2)) == first + (group * height); });
    });
    return {first, count * height, count};
  }

  // Returns the cursor after the run.
  Vals emit_run(const Run& run, const Vals& cursor, const TokenTile& tile) {
    e_.loop(e_.index(0), round_down(run.rows + (lanes_ - 1), lanes_) * tile.lines * line_, lanes_,
            [&](Val place) { e_.store(points_.identity(lanes_), sums_, place); });
    Vals next = by_width(tile, [&](int vectors) {
      const auto add_single_rows = [&] {
        // A narrow tile has too few sums to hide their latency, so it takes two parts at once.
        const int together = vectors == vectors_per_line_ ? 2 : 1;
        const Vals middle =
            add_groups(run, {}, cursor, round_down(run.groups, together), together, vectors);
        return together == 1 ? middle
                             : add_groups(run, {}, middle, run.groups % together, 1, vectors);
      };
      return e_.branch(run.height == e_.index(1), add_single_rows, [&] {
        return e_.fold(e_.index(0), run.height, 1, cursor, [&](Val below, const Vals& /*last*/) {
          return add_groups(run, below, cursor, run.groups, 1, vectors);
        });
      });
    });
    finish(run, tile);
    return next;
  }

  // Adds one row of each of `count` groups to the sums, and returns the cursor after them. That is
  // the row `below` their first, or without that the only one.
  Vals add_groups(const Run& run, Val below, const Vals& cursor, Val count, int together,
                  int vectors) {
    return e_.fold(e_.index(0), count, together, cursor, [&](Val /*group*/, Vals now) {
      std::vector<Part> parts;
      for (int k = 0; k < together; ++k) {
        const Val row = word(now[groups::word]);
        const Val length = word(now[groups::word] + 1);
        const Val column = now[groups::column];
        const Val slot = now[groups::slot];
        parts.push_back(below ? Part{row + below, length, column, slot + below, run.height}
                              : Part{row, length, column, slot});
        now = {now[groups::word] + 2, column + length,
               slot + (below ? length * run.height : length)};
      }
      // For few tokens the weights are read once, from a far cache.
      for (int k = 0; k < together && vectors <= 2 * vectors_per_line_; ++k) {
        const int ahead = weights_ahead + (k * cache_line / 4);
        e_.prefetch(f_.packed(matrix_, PackedArray::columns), now[groups::column] + ahead);
        e_.prefetch(f_.values(matrix_), now[groups::slot] + ahead);
      }
      const Vals sums = sum_parts(parts, vectors);
      for (int k = 0; k < together * vectors; ++k) {
        const Val row = parts[k / vectors].row - run.first;
        const Val place = ((row * vectors) + (k % vectors)) * lanes_;
        e_.store(points_.combine(e_.load(sums_, place, lanes_), sums[k]), sums_, place);
      }
      return now;
    });
  }

  // Gives `vectors` sums for each part. Each takes its terms in their stored order.
  Vals sum_parts(const std::vector<Part>& parts, int vectors) {
    const int batch = e_.target().has_masks && !parts[0].step ? values_per_load : 1;
    Val shared = parts[0].length;
    for (const Part& part : parts) {
      shared = minimum(shared, part.length);
    }
    const Val done = round_down(shared, batch);
    // The mask is full whenever the loop runs. Without it LLVM would load each value on its own.
    const Val mask = batch > 1 ? e_.first_lanes(shared, batch) : Val();
    Vals sums(parts.size() * vectors, points_.identity(lanes_));
    sums = e_.fold(e_.index(0), done, batch, sums, [&](Val rank, Vals partial) {
      for (std::size_t k = 0; k < parts.size(); ++k) {
        add_entries(std::span(partial).subspan(k * vectors, vectors), parts[k], rank, mask);
      }
      return partial;
    });
    for (std::size_t k = 0; k < parts.size() && (parts.size() > 1 || batch > 1); ++k) {
      const auto own = std::span(sums).subspan(k * vectors, vectors);
      std::ranges::copy(e_.fold(done, parts[k].length, 1, Vals(own.begin(), own.end()),
                                [&](Val rank, Vals partial) {
                                  add_entries(partial, parts[k], rank);
                                  return partial;
                                }),
                        own.begin());
    }
    return sums;
  }

  // Adds one entry, or one for each lane of the mask.
  void add_entries(std::span<Val> sums, const Part& part, Val rank, Val mask = {}) {
    const int count = mask ? mask.lanes() : 1;
    const Val slot = part.slot + (part.step ? rank * part.step : rank);
    const Val values = e_.load(f_.values(matrix_), slot, count, mask);
    for (int entry = 0; entry < count; ++entry) {
      const Val column = read(PackedArray::columns, part.column + rank + entry);
      Val place = column * (std::ssize(sums) * lanes_);
      Point point{{part.row, column, column}, {}, token_loop, lanes_};
      point.known = {matrix_, e_.lane(values, entry)};
      point.supply = [&](int tensor) {
        return tensor == input_ ? e_.load(inputs_, place, lanes_) : Val();
      };
      for (Val& sum : sums) {
        sum = points_.accumulate(sum, point);
        place = place + lanes_;
      }
    }
  }

  // Stores the epilogue of the sums. The last rows take a masked vector, or else are scalars. SSE
  // has no masked moves.
  void finish(const Run& run, const TokenTile& tile) {
    const Val width = tile.lines * line_;
    const Val whole = round_down(run.rows, lanes_);
    const bool can_mask =
        e_.target().vector_bytes > 16 && all_are_contiguous(f_.statement(), row_loop);
    e_.loop(e_.index(0), tile.count, lanes_, [&](Val start) {
      e_.loop(e_.index(0), run.rows, lanes_, [&](Val row) {
        Vals square;
        for (int lane = 0; lane < lanes_; ++lane) {
          square.push_back(e_.load(sums_, ((row + lane) * width) + start, lanes_));
        }
        square = transposed(square);
        for (int lane = 0; lane < lanes_; ++lane) {
          e_.store(square[lane], turned_, row + (lane * groups::max_tiled_rows));
        }
      });
      e_.loop(e_.index(0), minimum(tile.count - start, e_.index(lanes_)), 1, [&](Val lane) {
        const Val token = tile.first + start + lane;
        const auto store = [&](Val row, int lanes, Val mask = {}) {
          const Point point{{run.first + row, row, token}, {}, row_loop, lanes, mask};
          const Val sums = e_.load(turned_, (lane * groups::max_tiled_rows) + row, lanes);
          points_.store_dense(points_.epilogue(sums, point), point);
        };
        e_.loop(e_.index(0), whole, lanes_, [&](Val row) {
          // A token's stretch of Y is too short for the processor to see a stream in it.
          points_.prefetch_result({{run.first + row, row, token + tokens_ahead}});
          store(row, lanes_);
        });
        e_.loop(whole, run.rows, can_mask ? lanes_ : 1, [&](Val row) {
          can_mask ? store(row, lanes_, e_.first_lanes(run.rows - row, lanes_)) : store(row, 1);
        });
      });
    });
  }

  KernelFunction& f_;
  Emitter& e_;
  PointEmitter points_;
  int matrix_;
  int input_;
  int lanes_;
  int vectors_per_line_;
  /// The tokens whose sums fill a cache line.
  int line_;
  int max_lines_;
  /// A tile of X, with the tokens contiguous.
  Val inputs_;
  /// The sums of a run's rows, with the tokens contiguous.
  Val sums_;
  /// One vector of tokens of those, with the rows contiguous.
  Val turned_;
};

} // namespace

extern const Schedule layer_product{"layer_product", matches_layer_product,
                                    emit_with<LayerProduct>};

} // namespace spardial::kernels
