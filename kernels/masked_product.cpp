// A sparse product under a mask, or its sums by row.
//
// Matches  C(i,k) = reduce_j term(A(i,j), B(j,k), ...) where M(i,k) is stored, all compressed by
//          rows; or y(i) = epilogue(the sum of that over k), as in counting triangles.
// Emits    for each row in which M has entries:
//            clear a dense row of sums, and of hits, at M's columns only
//            add every product into it, and mark its column hit; a row of B that is far longer
//            than M's is searched for M's columns instead
//            read it back at M's columns, which are sorted already
// Why      The inner loop has no test: what it leaves at other columns is never read. The general
//          path merges M's row with each row of B.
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
      : f_(function), e_(function.emitter()), pairs_(function), mask_(function, pairs_.mask()),
        adds_(pass == Pass::write), is_sparse_(function.program().output != detail::Output::dense),
        sums_(f_.row_scratch(pairs_.reduction().type)), hits_(f_.row_scratch(ElementType::u8)) {}

  void emit() {
    if (adds_) {
      // Whatever the memory held might be subnormal, and slow to add to.
      e_.loop(e_.index(0), f_.extent(RowPairs::column_loop), 1,
              [&](Val column) { e_.store(pairs_.identity(), sums_, column); });
    }
    pairs_.for_each_row([&](const Point& row) {
      const auto [begin, end] = mask_.bounds(row.coordinates[0]);
      add_products(row, begin, end);
      is_sparse_ ? write_entries(row, begin, end) : write_sum(row, begin, end);
    });
  }

private:
  void set(Val column, const std::function<Val()>& sum, int hit) {
    if (adds_) {
      e_.store(sum(), sums_, column);
    }
    if (is_sparse_) {
      e_.store(e_.constant(hit, ElementType::u8), hits_, column);
    }
  }

  void add_products(const Point& row, Val begin, Val end) {
    e_.loop(begin, end, 1,
            [&](Val entry) { set(mask_.column(entry), [&] { return pairs_.identity(); }, 0); });
    e_.when(begin < end, [&] {
      pairs_.for_each_masked_product(row, begin, end, [&](const Point& point) {
        const Val column = point.coordinates[RowPairs::column_loop];
        set(column, [&] { return pairs_.accumulate(e_.load(sums_, column), point); }, 1);
      });
    });
  }

  void write_sum(const Point& row, Val begin, Val end) {
    const Vals total =
        e_.fold(begin, end, 1, {pairs_.identity()}, [&](Val entry, const Vals& partial) {
          return Vals{pairs_.combine(partial[0], e_.load(sums_, mask_.column(entry)))};
        });
    pairs_.store_dense(pairs_.epilogue(total[0], row), row);
  }

  void write_entries(const Point& row, Val begin, Val end) {
    const Val start =
        adds_ ? e_.to_index(e_.load(f_.offsets(0, 1), row.coordinates[0])) : e_.index(0);
    const Vals last = e_.fold(begin, end, 1, {start}, [&](Val entry, const Vals& place) {
      const Val column = mask_.column(entry);
      const Val hit = e_.to_index(e_.load(hits_, column));
      if (adds_) {
        e_.when(e_.index(0) < hit, [&] {
          e_.store(e_.from_index(column, f_.program().result().type.index), f_.indices(0, 1),
                   place[0]);
          e_.store(e_.load(sums_, column), f_.values(0), place[0]);
        });
      }
      return Vals{place[0] + hit};
    });
    if (!adds_) {
      e_.store(last[0], f_.counters(), row.coordinates[0]);
    }
  }

  KernelFunction& f_;
  Emitter& e_;
  RowPairs pairs_;
  Segments mask_;
  bool adds_;
  bool is_sparse_;
  Val sums_;
  Val hits_;
};

} // namespace

const Schedule masked_product{"masked_product", matches, [](KernelFunction& function, Pass pass) {
                                MaskedProduct(function, pass).emit();
                              }};

} // namespace spardial::kernels
