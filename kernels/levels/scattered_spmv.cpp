// A reduction of a matrix into a vector whose elements the entries reach in any order: transposed
// SpMV, SpMV on CSC or on unsorted COO, and the sums and maxima of columns. Also SpMV on DCSR,
// whose rows the parts may cut anywhere.
//
// Matches  y(j) = epilogue(reduce_i term(A(i,j), x(i), ...)), where A is any common matrix.
// Emits    for this call's part of the entries: sums = identity, in a vector of the part's own
//            for each entry: sums[j] += term
//          and when all parts are done, for a share of j: y[j] = epilogue(the parts' sums)
//          The first part's vector is y, if that has no epilogue. Sums in single precision are made
//          in double. A sum over a triangle or a diagonal skips what lies outside it.
// Why      Threads read disjoint entries and need no atomics. The parts depend only on the matrix's
//          sizes and are added in order, so the number of threads changes no bit.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/long_sums.hpp"
#include "compiler/emit/matrix_walker.hpp"
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;
using detail::Band;

bool matches_scattered_spmv(const Statement& statement) {
  const auto loads = sparse_loads(statement.formula);
  return statement.reduction() != nullptr && is_pointwise(statement.formula) &&
         statement.output == detail::Output::dense && !statement.splittable &&
         statement.loop_count() == 2 && statement.result().type.rank == 1 && loads.size() == 1 &&
         is_common_matrix(statement.tensors[loads[0]->id].type);
}

class ScatteredSpmv {
public:
  explicit ScatteredSpmv(KernelFunction& function)
      : f_(function), e_(function.emitter()), statement_(function.statement()),
        loop_(statement_.result().loops[0]), band_(band_of(statement_)),
        points_(function, *with_wide_sums(within_band(statement_)).reduction()),
        walker_(points_, sparse_loads(statement_.formula)[0]->id), type_(points_.reduction().type),
        starts_in_place_(statement_.formula.is(Kind::reduce) &&
                         type_ == statement_.result().type.element &&
                         statement_.result().has_unit_stride(loop_)),
        copies_(f_.result_scratch(type_)), length_(f_.extent(loop_)) {}

  void emit() {
    const auto [part, parts] =
        f_.part(starts_in_place_ ? detail::Parts::joined : detail::Parts::joined_in_scratch);
    e_.when(part < parts, [&] { emit_part(part, share_of(positions(), part, parts)); });
    const Val is_alone = parts == e_.index(1);
    e_.when(starts_in_place_ ? parts <= part : (parts <= part) | is_alone,
            [&] { join(share_of({e_.index(0), length_}, part - parts, parts), parts); });
  }

private:
  /// Where a part keeps its sums.
  struct Sums {
    Val buffer;
    Val start;
  };

  // A diagonal ends with the shorter side.
  Range positions() {
    const Range all = walker_.positions();
    if (!band_ || band_->side != Band::Side::once ||
        walker_.access().type.level(0).kind != LevelKind::dense) {
      return all;
    }
    const Segments rows(f_, sparse_loads(statement_.formula)[0]->id);
    const int height = walker_.access().type.level(0).block;
    const Val shorter = minimum(length_, f_.extent(walker_.outer_loop()));
    return {all.first, rows.start((shorter + (height - 1)) / height)};
  }

  Sums sums_of(Val part) {
    return {starts_in_place_ ? e_.select(part == e_.index(0), f_.values(0), copies_) : copies_,
            part * length_};
  }

  void emit_part(Val part, Range own) {
    const Sums sums = sums_of(part);
    for_each_vector({e_.index(0), length_}, length_, lanes_for(e_, points_.reduction()),
                    [&](Val first, int lanes) {
                      e_.store(points_.identity(lanes), sums.buffer, sums.start + first);
                    });
    const auto add = [&](const Point& point) {
      const Val at = sums.start + point.coordinates[loop_];
      e_.store(points_.accumulate(e_.load(sums.buffer, at), point), sums.buffer, at);
    };
    if (walker_.access().type.is_blocked()) {
      walker_.for_each_segment(own, [&](Val row, Range blocks) {
        e_.loop(blocks.first, blocks.second, 1, [&](Val block) { emit_block(sums, row, block); });
      });
    } else if (!band_ || searchable_band(statement_)) {
      const bool keeps_rows = loop_ == walker_.outer_loop();
      if (keeps_rows && !walker_.access().type.is_list()) {
        reduce_rows(sums, own);
      } else {
        walker_.for_each_entry(own, add,
                               band_ || depends_on(points_.reduction(), walker_.outer_loop()),
                               band_ ? &*band_ : nullptr);
      }
    } else if (walker_.access().type.is_list()) {
      for_each_in_band({}, own, add);
    } else {
      walker_.for_each_segment(
          own, [&](Val row, Range entries) { for_each_in_band(row, entries, add); });
    }
  }

  void reduce_rows(const Sums& sums, Range own) {
    walker_.for_each_segment(own, [&](Val row, Range entries) {
      const Val sum = walker_.reduce(row, band_ ? walker_.in_band(*band_, row, entries) : entries);
      e_.store(sum, sums.buffer, sums.start + row);
    });
  }

  void for_each_in_band(Val row, Range entries, const std::function<void(const Point&)>& visit) {
    for_each_vector(entries, entries.second, 2 * permuted_words, [&](Val first, int lanes) {
      const Val inside = points_.holds(band_->condition, walker_.at(row, first, lanes));
      if (lanes == 1) {
        e_.when(inside, [&] { visit(walker_.at(row, first)); });
        return;
      }
      e_.fold_bits(lane_bits(inside), {}, [&](Val lane, const Vals& none) {
        visit(walker_.at(row, first + lane));
        return none;
      });
    });
  }

  // A band meets a block if it meets the right corner, or a diagonal if it passes between two.
  Val meets_band(const Band& band, Val row, Val block) {
    const detail::TensorType& type = walker_.access().type;
    const Val zero = e_.index(0);
    const Point lowest = walker_.in_block(row, block, e_.index(type.level(0).block - 1), zero);
    const Point highest = walker_.in_block(row, block, zero, e_.index(type.level(1).block - 1));
    if (band.side != Band::Side::once) {
      return points_.holds(band.condition, band.side == Band::Side::first ? lowest : highest);
    }
    const int outer = walker_.outer_loop();
    const int inner = walker_.inner_loop();
    return (lowest.coordinates[inner] <= lowest.coordinates[outer]) &
           (highest.coordinates[outer] <= highest.coordinates[inner]);
  }

  void emit_block(const Sums& sums, Val row, Val block) {
    const detail::TensorType& type = walker_.access().type;
    const int kept_level = loop_ == walker_.outer_loop() ? 0 : 1;
    const auto add_line = [&](Val kept) {
      const auto at = [&](Val summed) {
        return kept_level == 0 ? walker_.in_block(row, block, kept, summed)
                               : walker_.in_block(row, block, summed, kept);
      };
      const Val place = sums.start + at(e_.index(0)).coordinates[loop_];
      const auto add = [&](Val summed, const Vals& sum) {
        const Point point = at(summed);
        const Val next = points_.accumulate(sum[0], point);
        return Vals{band_ ? e_.select(points_.holds(band_->condition, point), next, sum[0]) : next};
      };
      const Vals start{e_.load(sums.buffer, place)};
      e_.store(fold_few(e_, type.level(1 - kept_level).block, start, add)[0], sums.buffer, place);
    };
    const auto add_lines = [&] { for_few(e_, type.level(kept_level).block, add_line); };
    band_ ? e_.when(meets_band(*band_, row, block), add_lines) : add_lines();
  }

  void join(Range own, Val parts) {
    const Val first_sums = starts_in_place_ ? f_.values(0) : copies_;
    const int widest = std::min(lanes_for(e_, statement_.formula), e_.lanes_of(type_));
    for_each_vector(own, own.second, widest, [&](Val first, int lanes) {
      const Val total = e_.fold(e_.index(1), parts, 1, {e_.load(first_sums, first, lanes)},
                                [&](Val part, const Vals& sum) {
                                  const Val other =
                                      e_.load(copies_, (part * length_) + first, lanes);
                                  return Vals{points_.combine(sum[0], other)};
                                })[0];
      const Point point{Vals(2, first), {}, loop_, lanes};
      const Val reduced = e_.convert(total, type_, statement_.reduction()->type);
      points_.store_dense(points_.epilogue(reduced, point), point);
    });
  }

  KernelFunction& f_;
  Emitter& e_;
  const Statement& statement_;
  /// The loop that the result keeps.
  int loop_;
  std::optional<Band> band_;
  PointEmitter points_;
  MatrixWalker walker_;
  ElementType type_;
  bool starts_in_place_;
  Val copies_;
  Val length_;
};

} // namespace

extern const Schedule scattered_spmv{.name = "scattered_spmv",
                                     .matches = matches_scattered_spmv,
                                     .emit = emit_with<ScatteredSpmv>,
                                     .scatters = true};

} // namespace spardial::kernels
