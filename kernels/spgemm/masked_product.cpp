// A sparse product under a mask, or its sums by row.
//
// Matches  C(i,k) = reduce_j term(A(i,j), B(j,k), ...) where M(i,k) is stored, all compressed by
//          rows; or y(i) = epilogue(the sum of that over k), as in counting triangles.
// Emits    for each row of C that has entries:
//            clear a dense row of sums, and of marks, at M's columns only
//            add every product into it, and mark its column
//            read it back at M's columns, which are sorted already
//          and for y, which adds up the wanted products a vector at a time:
//            a few columns of M stay in registers, and each vector is compared with them
//            more are marked, and each product looks up its column
//          Each row of B is cut to the span of M's, or searched for M's columns if it is far
//          longer.
// Why      The inner loops have no branch that depends on a product: what they leave at other
//          columns is never read. The general path merges M's row with each row of B.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/schedule.hpp"
#include "ir/range_workspace.hpp"
#include "kernels/spgemm/row_pairs.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;
namespace workspace = detail::range_workspace;
using Pair = RowPairs::Pair;
using Products = RowPairs::Products;

// One search of a row takes about as long as walking this many of its entries.
constexpr int search_cost = 32;
constexpr int marks_per_store = 64;
constexpr int products_per_step = 4;
constexpr int products_per_vector = 8;
constexpr int max_compared = 8;

bool matches_masked_product(const Statement& statement) {
  const bool is_by_row =
      statement.output == detail::Output::dense && statement.result().type.rank == 1;
  return (is_by_row || statement.output == detail::Output::segments) &&
         RowPairs::applies(statement, true);
}

class MaskedProduct {
public:
  MaskedProduct(KernelFunction& function, Phase phase)
      : f_(function), e_(function.emitter()), pairs_(function, phase),
        mask_(function, pairs_.mask()), writes_(phase == Phase::numeric),
        marks_(f_.row_scratch(ElementType::u8)) {}

  void emit_sums() {
    const Val none = e_.broadcast(e_.constant(0, ElementType::u8), marks_per_store);
    e_.loop(e_.index(0), f_.extent(RowPairs::column_loop), marks_per_store,
            [&](Val column) { e_.store(none, marks_, column); });
    e_.loop(e_.index(0), f_.extent(0), 1, [&](Val number) {
      const Row row = row_at(number);
      const Vals total = e_.branch(
          row.begin < row.end, [&] { return sum_row(row); },
          [&] { return Vals{pairs_.identity()}; });
      pairs_.store_dense(pairs_.epilogue(total[0], row.point), row.point);
    });
  }

  void emit_entries() {
    const Val zero = e_.index(0);
    const Val entries = e_.index(workspace::entries);
    sums_ = f_.row_scratch(pairs_.reduction().type);
    if (!writes_) {
      const Vals total = e_.fold(zero, f_.extent(0), 1, {zero}, [&](Val number, const Vals& start) {
        const Row row = row_at(number);
        const Vals end = e_.branch(
            row.begin < row.end, [&] { return find_entries(row, start); }, [&] { return start; });
        e_.store(e_.from_index(end[0], f_.statement().result().type.offset), f_.offsets(0, 1),
                 number + 1);
        return end;
      });
      e_.store(total[0], f_.workspace(), entries);
      return;
    }
    // Old memory might be subnormal, and slow to add to.
    e_.when(zero < e_.load(f_.workspace(), e_.index(workspace::has_new_scratch)), [&] {
      e_.loop(zero, f_.extent(RowPairs::column_loop), 1,
              [&](Val column) { e_.store(pairs_.identity(), sums_, column); });
    });
    e_.fold(zero, f_.extent(0), 1, {e_.load(f_.workspace(), entries)},
            [&](Val number, const Vals& start) {
              const Val end = Segments(f_, 0).start(number + 1);
              e_.when(start[0] < end, [&] { find_entries(row_at(number), start); });
              return Vals{end};
            });
  }

private:
  // A row, and the mask's entries in it.
  struct Row {
    Point point;
    Val begin;
    Val end;
  };

  Row row_at(Val number) {
    const auto [begin, end] = mask_.bounds(number);
    return {RowPairs::at_row(number), begin, end};
  }

  void mark(Val column, int value) {
    e_.store(e_.constant(value, ElementType::i8), marks_, column);
  }
  void for_each_column(const Row& row, const std::function<void(Val column)>& body) {
    e_.loop(row.begin, row.end, 1, [&](Val entry) { body(mask_.column(entry)); });
  }

  // Looks for each of the mask's columns among the products of a pair that has some.
  Vals search(const Row& row, const Pair& pair, const Vals& initial, const RowPairs::Body& found) {
    return e_.fold(row.begin, row.end, 1, initial, [&](Val entry, const Vals& carried) {
      const Val column = mask_.column(entry);
      const Point nearest =
          pairs_.product_at(pair, pairs_.right().nearest(pair.first, pair.last, column));
      return e_.branch(
          RowPairs::column(nearest) == column, [&] { return found({nearest}, carried); },
          [&] { return carried; });
    });
  }

  static Val is_worth_searching(const Row& row, const Pair& pair) {
    return (row.end - row.begin) * search_cost < pair.last - pair.first;
  }

  // Drops whole steps of entries from either end, while their columns lie outside the mask's span.
  Pair cut(const Row& row, Pair pair) {
    constexpr int step = products_per_vector;
    const Val lowest = mask_.column(row.begin);
    const Val highest = mask_.column(row.end + -1);
    const Segments& right = pairs_.right();
    pair.first = repeat_while(
        {pair.first},
        [&](const Vals& first) {
          return and_then(first[0] + step < pair.last,
                          [&] { return right.column(first[0] + (step - 1)) < lowest; });
        },
        [&](const Vals& first) { return Vals{first[0] + step}; })[0];
    pair.last = repeat_while(
        {pair.last},
        [&](const Vals& last) {
          return and_then(pair.first + step < last[0],
                          [&] { return highest < right.column(last[0] + -step); });
        },
        [&](const Vals& last) { return Vals{last[0] + -step}; })[0];
    return pair;
  }

  [[nodiscard]] bool suits_vectors() const {
    return PointEmitter::applies(f_.statement()) && !pairs_.right().access().layout.windowed;
  }

  // Choosing the term, and not the sum, keeps the test off the chain of additions.
  Val add_wanted(Val partial, const Point& products, Val is_wanted) {
    return pairs_.combine(partial, e_.select(is_wanted, pairs_.term(products), pairs_.identity()));
  }

  // Adds the mask's products among the first `count` of a vector to its partial sums.
  using AddVector = std::function<Val(Val partial, const Point& products, Val count)>;

  Val is_below(Val count, ElementType lane) {
    return lane_numbers(e_, lane, products_per_vector) <
           e_.broadcast(e_.from_index(count, lane), products_per_vector);
  }

  // For a pair whose first entry can be read, even if it has none.
  Val spans_meet(const Row& row, const Pair& pair) {
    const Segments& right = pairs_.right();
    const Val highest = right.column(maximum(pair.first, pair.last + -1));
    return (pair.first < pair.last) & (mask_.column(row.begin) < highest + 1) &
           (right.column(pair.first) < mask_.column(row.end + -1) + 1);
  }

  // The loops carry a sum of single products, and one of vectors. A pair that fits one vector runs
  // no loop, and is tested first only if adding it `is_dear`: the test is hard to predict.
  Val sum_by_vectors(const Row& row, const AddVector& add_vector, bool is_dear) {
    constexpr int lanes = products_per_vector;
    const auto add_pair = [&](const Pair& pair, const Vals& so_far) {
      const auto add_from = [&](Val entry, Val count, const Vals& sums) {
        return Vals{sums[0], add_vector(sums[1], pairs_.products_from(pair, entry, lanes), count)};
      };
      const auto by_search = [&] {
        const auto add = [&](const Products& one, const Vals& sums) {
          return Vals{pairs_.accumulate(sums[0], one[0]), sums[1]};
        };
        return e_.branch(
            pair.first < pair.last, [&] { return search(row, pair, so_far, add); },
            [&] { return so_far; });
      };
      const auto by_walk = [&] {
        const Pair part = cut(row, pair);
        return e_.fold(part.first, part.last, lanes, so_far, [&](Val entry, const Vals& sums) {
          return add_from(entry, minimum(part.last - entry, e_.index(lanes)), sums);
        });
      };
      const Val length = pair.last - pair.first;
      const Val can_read = pairs_.can_read_past(pair, lanes);
      return e_.branch(
          can_read & (length < e_.index(lanes + 1)),
          [&] {
            const auto add = [&] { return add_from(pair.first, length, so_far); };
            return is_dear ? e_.branch(spans_meet(row, pair), add, [&] { return so_far; }) : add();
          },
          [&] {
            return e_.branch((can_read ^ 1) | is_worth_searching(row, pair), by_search, by_walk);
          });
    };
    const Vals sums =
        pairs_.for_each_pair(row.point, {pairs_.identity(), pairs_.identity(lanes)}, add_pair);
    return pairs_.combine(sums[0], pairs_.narrow(sums[1]));
  }

  // For a mask of at most `max_columns` columns. Many vectors then have no wanted product, and
  // their values stay unread.
  Val sum_by_comparing(const Row& row, int max_columns) {
    const Segments& right = pairs_.right();
    const ElementType index = right.access().type.index;
    Vals wanted;
    for (int next = 0; next < max_columns; ++next) {
      const Val column = mask_.column(minimum(row.begin + next, row.end + -1));
      wanted.push_back(e_.broadcast(e_.from_index(column, index), products_per_vector));
    }
    const auto add_vector = [&](Val partial, const Point& products, Val count) {
      const Val columns = e_.load(f_.indices(right.tensor(), 1), products.entry, products.lanes);
      Val is_wanted = columns == wanted[0];
      for (int next = 1; next < max_columns; ++next) {
        is_wanted = is_wanted | (columns == wanted[next]);
      }
      is_wanted = is_wanted & is_below(count, index);
      const auto add = [&] { return Vals{add_wanted(partial, products, is_wanted)}; };
      return e_.branch(e_.index(0) < lane_bits(is_wanted), add, [&] { return Vals{partial}; })[0];
    };
    return sum_by_vectors(row, add_vector, /*is_dear=*/false);
  }

  Val is_marked(const Vals& columns) {
    Vals marks;
    for (const Val column : columns) {
      marks.push_back(e_.load(marks_, column));
    }
    const Val all = e_.from_lanes(marks);
    return all < number_like(all, 0);
  }

  Val sum_by_marks(const Row& row) {
    const auto add_vector = [&](Val partial, const Point& products, Val count) {
      return add_wanted(partial, products,
                        is_marked(products.columns) & is_below(count, ElementType::i8));
    };
    const auto add_one = [&](const Products& one, const Vals& sum) {
      return Vals{add_wanted(sum[0], one[0], is_marked({RowPairs::column(one[0])}))};
    };
    for_each_column(row, [&](Val column) { mark(column, -1); });
    const Val sum = suits_vectors() ? sum_by_vectors(row, add_vector, /*is_dear=*/true)
                                    : for_each_wanted(row, 1, {pairs_.identity()}, add_one)[0];
    for_each_column(row, [&](Val column) { mark(column, 0); });
    return sum;
  }

  Vals sum_row(const Row& row) {
    // The lower part of a bipartite graph, or of a saddle-point matrix, has no products at all.
    const auto by_marks = [&] {
      return e_.branch(
          pairs_.may_have_products(row.point), [&] { return Vals{sum_by_marks(row)}; },
          [&] { return Vals{pairs_.identity()}; });
    };
    if (!suits_vectors()) {
      return by_marks();
    }
    const auto compare_or = [&](int max_columns, const std::function<Vals()>& otherwise) {
      return e_.branch(e_.index(max_columns) < row.end - row.begin, otherwise,
                       [&] { return Vals{sum_by_comparing(row, max_columns)}; });
    };
    return compare_or(max_compared / 2, [&] { return compare_or(max_compared, by_marks); });
  }

  // Visits at least the products at the mask's columns.
  Vals for_each_wanted(const Row& row, int step, const Vals& initial, const RowPairs::Body& body) {
    return pairs_.for_each_pair(row.point, initial, [&](const Pair& pair, const Vals& so_far) {
      return e_.branch(
          is_worth_searching(row, pair), [&] { return search(row, pair, so_far, body); },
          [&] { return pairs_.walk(cut(row, pair), step, so_far, body); });
    });
  }

  // Counts or writes a row's entries from a place on, and returns the place after them.
  Vals find_entries(const Row& row, const Vals& start) {
    for_each_column(row, [&](Val column) {
      mark(column, 0);
      if (writes_) {
        e_.store(pairs_.identity(), sums_, column);
      }
    });
    const auto add = [&](const Products& products, const Vals& none) {
      if (writes_) {
        pairs_.add_to_row(sums_, products);
      }
      for (const Point& product : products) {
        mark(RowPairs::column(product), 1);
      }
      return none;
    };
    for_each_wanted(row, products_per_step, {}, add);
    return e_.fold(row.begin, row.end, 1, start, [&](Val entry, const Vals& place) {
      const Val column = mask_.column(entry);
      const Val hit = e_.to_index(e_.load(marks_, column));
      if (writes_) {
        e_.when(e_.index(0) < hit, [&] { write_entry(column, place[0]); });
      }
      return Vals{place[0] + hit};
    });
  }

  void write_entry(Val column, Val place) {
    e_.store(e_.from_index(column, f_.statement().result().type.index), f_.indices(0, 1), place);
    e_.store(pairs_.epilogue(e_.load(sums_, column), {}), f_.values(0), place);
  }

  KernelFunction& f_;
  Emitter& e_;
  RowPairs pairs_;
  Segments mask_;
  bool writes_;
  Val marks_;
  Val sums_;
};

void emit_masked_product(KernelFunction& function, Phase phase) {
  MaskedProduct product(function, phase);
  function.statement().output == detail::Output::dense ? product.emit_sums()
                                                       : product.emit_entries();
}

} // namespace

extern const Schedule masked_product{"masked_product", matches_masked_product, emit_masked_product};

} // namespace spardial::kernels
