// A sparse product under a mask, or its sums by row.
//
// Matches  C(i,k) = reduce_j term(A(i,j), B(j,k), ...) where M(i,k) is stored, all compressed by
//          rows; or y(i) = epilogue(the sum of that over k), as in counting triangles.
// Emits    for each row of C that has entries:
//            clear a dense row of sums, and of marks, at M's columns only
//            add every product into it, and mark its column
//            read it back at M's columns, which are sorted already
//          and for y: mark M's columns, and add up the products whose column is marked.
//          A row of B that is far longer than M's is searched for M's columns instead of walked.
// Why      The inner loops have no branch: what they leave at other columns is never read. The
//          general path merges M's row with each row of B.
#include "compiler/row_pairs.hpp"
#include "kernels/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

bool matches(const Program& program) {
  const bool is_by_row = program.output == detail::Output::dense && program.result().type.rank == 1;
  return (is_by_row || program.output == detail::Output::segments) &&
         RowPairs::applies(program, true);
}

class MaskedProduct {
public:
  MaskedProduct(KernelFunction& function, Pass pass)
      : f_(function), e_(function.emitter()), pairs_(function, pass),
        mask_(function, pairs_.mask()), writes_(pass == Pass::write),
        marks_(f_.row_scratch(ElementType::u8)) {}

  void emit() {
    const bool is_sparse = f_.program().output != detail::Output::dense;
    if (is_sparse) {
      sums_ = f_.row_scratch(pairs_.reduction().type);
    }
    // Old memory might be subnormal, and slow to add to.
    e_.loop(e_.index(0), f_.extent(RowPairs::column_loop), 1, [&](Val column) {
      mark(column, 0);
      if (is_sparse && writes_) {
        e_.store(pairs_.identity(), sums_, column);
      }
    });
    pairs_.for_each_row([&](const Point& row) {
      const auto [begin, end] = mask_.bounds(row.coordinates[0]);
      is_sparse ? write_entries(row, begin, end) : write_sum(row, begin, end);
    });
  }

private:
  void mark(Val column, int value) {
    e_.store(e_.constant(value, ElementType::u8), marks_, column);
  }
  Val marked(Val column) { return e_.to_index(e_.load(marks_, column)); }

  void write_sum(const Point& row, Val begin, Val end) {
    e_.loop(begin, end, 1, [&](Val entry) { mark(mask_.column(entry), 1); });
    const Vals total = pairs_.for_each_masked_product(
        row, begin, end, {pairs_.identity()}, [&](const Point& point, const Vals& partial) {
          // Choosing the term, and not the sum, keeps the test off the chain of additions.
          const Val is_wanted = e_.index(0) < marked(point.coordinates[RowPairs::column_loop]);
          return Vals{pairs_.combine(partial[0],
                                     e_.select(is_wanted, pairs_.term(point), pairs_.identity()))};
        });
    e_.loop(begin, end, 1, [&](Val entry) { mark(mask_.column(entry), 0); });
    pairs_.store_dense(pairs_.epilogue(total[0], row), row);
  }

  void write_entries(const Point& row, Val begin, Val end) {
    const Val zero = e_.index(0);
    const auto [start, limit] =
        writes_ ? Segments(f_, 0).bounds(row.coordinates[0]) : std::pair(zero, end - begin);
    e_.when(start < limit, [&, start = start] {
      add_products(row, begin, end);
      const Vals last = e_.fold(begin, end, 1, {start}, [&](Val entry, const Vals& place) {
        const Val column = mask_.column(entry);
        const Val hit = marked(column);
        if (writes_) {
          e_.when(zero < hit, [&] { write_entry(column, place[0]); });
        }
        return Vals{place[0] + hit};
      });
      if (!writes_) {
        e_.store(last[0], f_.counters(), row.coordinates[0]);
      }
    });
  }

  void add_products(const Point& row, Val begin, Val end) {
    e_.loop(begin, end, 1, [&](Val entry) {
      mark(mask_.column(entry), 0);
      if (writes_) {
        e_.store(pairs_.identity(), sums_, mask_.column(entry));
      }
    });
    pairs_.for_each_masked_product(row, begin, end, {}, [&](const Point& point, const Vals& none) {
      const Val column = point.coordinates[RowPairs::column_loop];
      mark(column, 1);
      if (writes_) {
        e_.store(pairs_.accumulate(e_.load(sums_, column), point), sums_, column);
      }
      return none;
    });
  }

  void write_entry(Val column, Val place) {
    e_.store(e_.from_index(column, f_.program().result().type.index), f_.indices(0, 1), place);
    e_.store(e_.load(sums_, column), f_.values(0), place);
  }

  KernelFunction& f_;
  Emitter& e_;
  RowPairs pairs_;
  Segments mask_;
  bool writes_;
  Val marks_;
  Val sums_;
};

} // namespace

const Schedule masked_product{"masked_product", matches, [](KernelFunction& function, Pass pass) {
                                MaskedProduct(function, pass).emit();
                              }};

} // namespace spardial::kernels
