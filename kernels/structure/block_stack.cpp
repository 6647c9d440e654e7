// A matrix from rows of blocks.
//
// Matches  spardial.stack and spardial.block_diagonal.
// Emits    for each row of blocks that meets the range: one copy of a lone block's offsets, indices
//          and values, or else row by row a stretch of each block.
// Why      Nested stacks need no temporary, and a lone block's rows are never looked at.
#include "compiler/emit/index_runs.hpp"
#include "compiler/emit/row_output.hpp"
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

class BlockStack {
public:
  explicit BlockStack(KernelFunction& function)
      : f_(function), e_(function.emitter()), out_(function) {
    const Statement& statement = function.statement();
    Val top = e_.index(0) - out_.first_row();
    Val left = e_.index(0);
    for (int id = 1; id < std::ssize(statement.tensors); ++id) {
      const Access& block = statement.tensors[id];
      const int loop = block.loop_of_level(0);
      if (id == 1 || loop != statement.tensors[id - 1].loop_of_level(0)) {
        const Val bottom = top + f_.extent(loop);
        rows_.push_back({top, {clamped(top), clamped(bottom)}, {}});
        top = bottom;
        left = statement.formula.is(detail::Kind::block_diagonal) ? left : e_.index(0);
      }
      rows_.back().blocks.push_back({{function, id}, left});
      left = left + f_.extent(block.loop_of_level(1));
    }
  }

  void emit_symbolic_phase() {
    out_.set_total(fold_rows(e_.index(0), [&](const BlockRow& own, Val before) {
      if (!own.is_one_stretch()) {
        return out_.count(own.rows, before, [&](Val row) {
          Val length = e_.index(0);
          for (const Block& block : own.blocks) {
            const auto [begin, end] = block.source.bounds(row - own.top);
            length = length + (end - begin);
          }
          return length;
        });
      }
      const auto [begin, end] = own.stretch();
      copy_shifted(offsets_from(f_, 0, own.rows.first + 1),
                   offsets_from(f_, own.blocks[0].source.tensor(), own.rows.first - own.top + 1),
                   own.rows.second - own.rows.first, before - begin);
      return before + (end - begin);
    }));
  }

  void emit_numeric_phase() {
    fold_rows(out_.start(), [&](const BlockRow& own, Val start) {
      if (own.is_one_stretch()) {
        return copy(own.blocks[0], own.stretch(), start);
      }
      return out_.write(own.rows, start, [&](Val row, Range places) {
        for (const Block& block : own.blocks) {
          places.first = copy(block, block.source.bounds(row - own.top), places.first);
        }
      });
    });
  }

private:
  struct Block {
    Segments source;
    Val left;
  };

  /// Its rows count from the first of the kernel's range.
  struct BlockRow {
    Val top;
    Range rows;
    std::vector<Block> blocks;

    [[nodiscard]] bool is_one_stretch() const {
      return blocks.size() == 1 && !blocks[0].source.access().layout.windowed;
    }
    [[nodiscard]] Range stretch() const {
      return {blocks[0].source.start(rows.first - top), blocks[0].source.start(rows.second - top)};
    }
  };

  Val clamped(Val row) { return maximum(e_.index(0), minimum(row, f_.extent(0))); }

  Val fold_rows(Val place, const std::function<Val(const BlockRow&, Val place)>& body) {
    for (const BlockRow& own : rows_) {
      place = e_.branch(
          own.rows.first < own.rows.second, [&] { return Vals{body(own, place)}; },
          [&] { return Vals{place}; })[0];
    }
    return place;
  }

  Val copy(const Block& block, Range entries, Val place) {
    out_.copy(block.source, entries, place, block.left);
    return place + (entries.second - entries.first);
  }

  KernelFunction& f_;
  Emitter& e_;
  RowOutput out_;
  std::vector<BlockRow> rows_;
};

} // namespace

extern const Schedule block_stack =
    structural_schedule<detail::Kind::stack, detail::Kind::block_diagonal>("stack",
                                                                           emit_phases<BlockStack>);

} // namespace spardial::kernels
