// The entries that meet a condition: a triangle, a pruned matrix, a comparison.
//
// Matches  C(i,j) = filter(f(A(i,j)), condition), both compressed by rows or both in the same
//          blocks, where f reads only A and numbers, and the condition f, i, j and numbers.
// Emits    a symbolic phase that tests vectors of entries, and leaves a bit for each in the
//          workspace, with a running count for every 32. A row's end is then a count of bits.
//          A numeric phase that knows no rows: it moves the kept lanes of each vector to its front,
//          and stores it whole.
//          A block is kept if any of its values is, and the others become 0.
// Why      A condition on values mispredicts every other entry, and the general path tests twice.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/matrix_walker.hpp"
#include "compiler/emit/schedule.hpp"
#include "ir/range_workspace.hpp"
#include "support/element_types.hpp"

#include <vector>

namespace spardial::kernels {
namespace {

using namespace compiler;
namespace workspace = detail::range_workspace;

// A group has a word of bits, and a word that counts the bits of the groups before it.
constexpr int per_group = 2 * workspace::entries_per_word;
constexpr std::int64_t all_of_group = (std::int64_t{1} << per_group) - 1;

bool matches_filter(const Statement& statement) {
  const Formula& root = statement.formula;
  const auto loads = sparse_loads(root);
  return statement.output == detail::Output::segments && statement.splittable &&
         root.is(Kind::filter) && loads.size() == 1 && loads[0]->loops.size() == 2 &&
         statement.loop_count() == 2 && is_pointwise(root.operands[0]) &&
         reads_only_values(root.operands[0]) && is_pointwise(root.operands[1]) &&
         relabelled(statement.tensors[loads[0]->id], statement.result().loops).levels ==
             statement.result().type.levels;
}

class Filter {
public:
  explicit Filter(KernelFunction& function)
      : f_(function), e_(function.emitter()), input_(function.statement().formula.operands[0]),
        condition_(function.statement().formula.operands[1]),
        result_(function.statement().result()), points_(function),
        rows_(function, sparse_loads(input_)[0]->id), walker_(points_, rows_.tensor()),
        own_(walker_.positions()), groups_(((own_.second - own_.first) / per_group) + 1),
        words_(function.workspace()),
        lanes_(lanes_for(e_, function.statement().formula) == 1 ? 1 : permuted_words) {}

  void emit_symbolic_phase() {
    const Val zero = e_.index(0);
    e_.loop(zero, groups_, 1, [&](Val group) { e_.store(zero, words_, bits_of(group)); });
    mark_entries();
    // The loop carries the count, and the bits that were shifted past the end of a group.
    const Val total = e_.fold(zero, groups_, 1, {zero, zero}, [&](Val group, const Vals& before) {
      const Val word = e_.load(words_, bits_of(group));
      const Val bits = (word & all_of_group) | before[1];
      e_.store(bits, words_, bits_of(group));
      e_.store(before[0], words_, bits_of(group) + 1);
      return Vals{before[0] + e_.count_bits(bits), word >> per_group};
    })[0];
    e_.loop(e_.index(1), f_.extent(0) + 1, 1, [&](Val row) {
      const Val passed = rows_.start(row) - own_.first;
      const Val word = bits_of(passed / per_group);
      const Val earlier = e_.load(words_, word) & lowest_bits(passed % per_group);
      const Val end = e_.load(words_, word + 1) + e_.count_bits(earlier);
      e_.store(e_.from_index(end, result_.type.offset), f_.offsets(0, 1), row);
    });
    e_.store(total, words_, e_.index(workspace::entries));
  }

  void emit_numeric_phase() {
    const Val start = e_.load(words_, e_.index(workspace::entries));
    if (result_.type.is_blocked()) {
      write_blocks(start);
      return;
    }
    const Val end = Segments(f_, 0).start(f_.extent(0));
    e_.loop(e_.index(0), groups_, 1, [&](Val group) {
      const Val bits = e_.load(words_, bits_of(group));
      const Val entry = own_.first + (group * per_group);
      const Val place = start + e_.load(words_, bits_of(group) + 1);
      const auto one_by_one = [&] {
        e_.fold_bits(bits, {place}, [&](Val bit, const Vals& next) {
          e_.store(column(entry + bit, 1), f_.indices(0, 1), next[0]);
          e_.store(value(walker_.at(e_.index(0), entry + bit)), f_.values(0), next[0]);
          return Vals{next[0] + 1};
        });
      };
      if (!can_permute(e_.target()) || lanes_ == 1 || is_complex(result_.type.element)) {
        one_by_one();
        return;
      }
      either((e_.index(0) < bits) & (place + per_group <= end) & (entry + per_group <= own_.second),
             [&] { write_group(entry, bits, place); }, one_by_one);
    });
  }

private:
  static Val bits_of(Val group) { return (group * 2) + workspace::first_free; }

  Val keeps(const Point& point) {
    return points_.holds(condition_, point, {points_.evaluate(input_, point)});
  }

  Val kept_lanes(const Point& point) {
    return point.lanes > 1 ? lane_bits(keeps(point))
                           : e_.select(keeps(point), e_.index(1), e_.index(0));
  }

  void mark(Val position, Val bits) {
    const Val passed = position - own_.first;
    const Val word = bits_of(passed / per_group);
    e_.store(e_.load(words_, word) | (bits << (passed % per_group)), words_, word);
  }

  void mark_entries() {
    const Access& matrix = rows_.access();
    if (!matrix.type.is_blocked() && !matrix.layout.windowed && !depends_on(condition_, 0)) {
      for_each_vector(own_, own_.second, lanes_, [&](Val entry, int lanes) {
        mark(entry, kept_lanes(walker_.at(e_.index(0), entry, lanes)));
      });
      return;
    }
    walker_.for_each_segment(own_, [&](Val row, Range own) {
      if (matrix.type.is_blocked()) {
        e_.loop(own.first, own.second, 1, [&](Val block) { mark_block(row, block); });
        return;
      }
      for_each_vector(own, own_.second, lanes_, [&](Val entry, int lanes) {
        const Val inside = lowest_bits(minimum(own.second - entry, e_.index(lanes)));
        mark(entry, kept_lanes(walker_.at(row, entry, lanes)) & inside);
      });
    });
  }

  void mark_block(Val row, Val block) {
    const Val zero = e_.index(0);
    const Val any =
        walker_.fold_block(row, block, lanes_, {zero}, [&](const Point& point, const Vals& found) {
          return Vals{found[0] | kept_lanes(point)};
        })[0];
    mark(block, e_.select(any == zero, zero, e_.index(1)));
  }

  Val value(const Point& point) {
    return e_.broadcast(
        e_.convert(points_.evaluate(input_, point), input_.type, result_.type.element),
        point.lanes);
  }

  Val column(Val entry, int lanes) {
    const ElementType type = result_.type.index;
    const Val stored = e_.convert(e_.load(f_.indices(rows_.tensor(), 1), entry, lanes),
                                  rows_.access().type.index, type);
    return rows_.access().layout.windowed
               ? stored - e_.broadcast(e_.from_index(f_.origin(rows_.tensor()), type), lanes)
               : stored;
  }

  // The positions with which permute_words() moves the lanes that `bits` names to the front.
  Val packing(Val bits, int lanes) {
    const int words = permuted_words / lanes;
    std::vector<std::int64_t> table;
    for (unsigned named = 0; named < 1U << lanes; ++named) {
      for (int word = 0; word < permuted_words; ++word) {
        if ((named >> (word / words) & 1U) != 0) {
          table.push_back(word);
        }
      }
      table.resize((named + 1) * std::size_t{permuted_words});
    }
    const Val buffer = constant_table(e_, words == 1 ? "pack_8" : "pack_4", ElementType::i8, table);
    return e_.convert(e_.load(buffer, bits * permuted_words, permuted_words), ElementType::i8,
                      ElementType::i32);
  }

  void write_group(Val entry, Val bits, Val place) {
    const auto write = [&](Val buffer, ElementType type, const auto& read) {
      const int lanes = size_of(type) > 4 ? permuted_words / 2 : permuted_words;
      Val next = place;
      for (int done = 0; done < per_group; done += lanes) {
        const Val kept = (bits >> done) & ((1 << lanes) - 1);
        e_.store(permute_words(read(entry + done, lanes), packing(kept, lanes)), buffer, next);
        next = next + e_.count_bits(kept);
      }
    };
    write(f_.indices(0, 1), result_.type.index,
          [&](Val first, int lanes) { return column(first, lanes); });
    write(f_.values(0), result_.type.element,
          [&](Val first, int lanes) { return value(walker_.at(e_.index(0), first, lanes)); });
  }

  void write_blocks(Val start) {
    const Val zero = e_.constant(0, result_.type.element);
    walker_.for_each_segment(own_, [&](Val row, Range own) {
      e_.loop(own.first, own.second, 1, [&](Val block) {
        const Val passed = block - own_.first;
        const Val word = bits_of(passed / per_group);
        const Val bits = e_.load(words_, word);
        e_.when(((bits >> (passed % per_group)) & 1) == e_.index(1), [&] {
          const Val place = start + e_.load(words_, word + 1) +
                            e_.count_bits(bits & lowest_bits(passed % per_group));
          e_.store(column(block, 1), f_.indices(0, 1), place);
          const Val shift = (place - block) * block_size(result_.type);
          walker_.fold_block(row, block, lanes_, {}, [&](const Point& point, const Vals& none) {
            e_.store(e_.select(keeps(point), value(point), zero), f_.values(0),
                     point.entry + shift);
            return none;
          });
        });
      });
    });
  }

  KernelFunction& f_;
  Emitter& e_;
  const Formula& input_;
  const Formula& condition_;
  const Access& result_;
  PointEmitter points_;
  Segments rows_;
  MatrixWalker walker_;
  Range own_;
  Val groups_;
  Val words_;
  int lanes_;
};

} // namespace

extern const Schedule entry_filter{"filter", matches_filter, emit_phases<Filter>};

} // namespace spardial::kernels
