// SpGEMM on blocks.
//
// Matches  C(i,k) = reduce_j term(A(i,j), B(j,k)), where all three have rows of dense blocks and
//          the term reads nothing else but numbers.
// Emits    for each row of blocks, in both phases: gather the columns that are hit in a ColumnSet
//          and in the numeric phase, for each pair of blocks and each line of their product:
//            sums[line] += the terms, as vectors along the line
// Why      A pattern is followed once for a whole block, and needs no sort.
#include "compiler/emit/matrix_walker.hpp"
#include "compiler/emit/schedule.hpp"
#include "ir/range_workspace.hpp"
#include "kernels/spgemm/column_set.hpp"
#include "support/element_types.hpp"

#include <array>

namespace spardial::kernels {
namespace {

using namespace compiler;
namespace workspace = detail::range_workspace;

// The sparse operand whose first levels are these loops, or 0.
int find_blocks(const Statement& statement, int outer, int inner) {
  for (int id = 1; id < std::ssize(statement.tensors); ++id) {
    const Access& tensor = statement.tensors[id];
    if (has_dense_blocks(tensor.type) && tensor.loop_of_level(0) == outer &&
        tensor.loop_of_level(1) == inner) {
      return id;
    }
  }
  return 0;
}

bool matches_block_spgemm(const Statement& statement) {
  const Access& result = statement.result();
  if (statement.output != detail::Output::segments || !has_dense_blocks(result.type) ||
      !statement.formula.is(Kind::reduce) || statement.loop_count() != 3 ||
      sparse_loads(statement.formula).size() != 2 || !reads_only_values(statement.formula) ||
      !is_pointwise(statement.formula) || find_blocks(statement, 0, 1) == 0 ||
      find_blocks(statement, 1, 2) == 0) {
    return false;
  }
  const detail::TensorType& left = statement.tensors[find_blocks(statement, 0, 1)].type;
  const detail::TensorType& right = statement.tensors[find_blocks(statement, 1, 2)].type;
  return left.level(0).block == result.type.level(0).block &&
         left.level(1).block == right.level(0).block &&
         right.level(1).block == result.type.level(1).block;
}

class BlockSpgemm {
public:
  explicit BlockSpgemm(KernelFunction& function)
      : f_(function), e_(function.emitter()), result_(function.statement().result()),
        points_(function), left_(function, find_blocks(function.statement(), 0, 1)),
        right_(function, find_blocks(function.statement(), 1, 2)),
        sides_{result_.type.level(0).block, left_.access().type.level(1).block,
               result_.type.level(1).block},
        size_(block_size(result_.type)), type_(points_.reduction().type),
        sums_(f_.row_scratch(type_, sides_[0])), ranks_(f_.row_scratch(ElementType::i64)),
        columns_(function, f_.extent(2) / sides_[2]), lanes_(lanes_for(e_, points_.reduction())) {}

  void count() {
    const Val zero = e_.index(0);
    const Val total = e_.fold(zero, f_.extent(0), 1, {zero}, [&](Val row, const Vals& before) {
      const Val end = before[0] + find_columns(row);
      e_.store(e_.from_index(end, result_.type.offset), f_.offsets(0, 1), row + 1);
      return Vals{end};
    })[0];
    e_.store(total, f_.workspace(), e_.index(workspace::entries));
  }

  void write() {
    const Val first = e_.load(f_.workspace(), e_.index(workspace::entries));
    e_.fold(e_.index(0), f_.extent(0), 1, {first}, [&](Val row, const Vals& start) {
      const Val length = find_columns(row);
      columns_.for_each([&](Val column, Val rank) {
        e_.store(e_.from_index(column, result_.type.index), f_.indices(0, 1), start[0] + rank);
        e_.store(e_.from_index(rank, ElementType::i64), ranks_, column);
      });
      const Range values{e_.index(0), length * size_};
      for_each_vector(values, values.second, lanes_,
                      [&](Val at, int lanes) { e_.store(points_.identity(lanes), sums_, at); });
      fold_pairs(row, {}, [&](Val a, Val b, const Vals& none) { return add_product(a, b), none; });
      for_each_vector(values, values.second, lanes_, [&](Val at, int lanes) {
        e_.store(points_.epilogue(e_.load(sums_, at, lanes), {}), f_.values(0),
                 (start[0] * size_) + at);
      });
      return Vals{start[0] + length};
    });
  }

private:
  Vals fold_pairs(Val row, const Vals& initial,
                  const std::function<Vals(Val, Val, const Vals&)>& body) {
    const Range own = left_.bounds(row);
    return e_.fold(own.first, own.second, 1, initial, [&](Val a, const Vals& outer) {
      const Range met = right_.bounds(left_.column(a));
      return e_.fold(met.first, met.second, 1, outer,
                     [&](Val b, const Vals& inner) { return body(a, b, inner); });
    });
  }

  // Returns how many columns of blocks a row of the product has.
  Val find_columns(Val row) {
    columns_.clear();
    return fold_pairs(row, {e_.index(0)}, [&](Val /*a*/, Val b, const Vals& count) {
      return Vals{e_.select(columns_.insert(right_.column(b)), count[0], count[0] + 1)};
    })[0];
  }

  // The values of a block at a point, whose coordinates are those within the blocks.
  Val load_values(const Segments& operand, Val block, const Point& point) {
    const Access& tensor = operand.access();
    const Val values = f_.values(operand.tensor());
    const int length = tensor.type.level(3).block;
    const Val first = (block * block_size(tensor.type)) +
                      (point.coordinates[tensor.loop_of_level(2)] * length) +
                      point.coordinates[tensor.loop_of_level(3)];
    if (tensor.loop_of_level(2) != point.along) {
      return e_.load(values, first, tensor.loop_of_level(3) == point.along ? point.lanes : 1);
    }
    Vals elements;
    for (std::int64_t lane = 0; lane < point.lanes; ++lane) {
      elements.push_back(e_.load(values, first + (lane * length)));
    }
    return e_.from_lanes(elements);
  }

  void add_product(Val a, Val b) {
    const int across = result_.loop_of_level(2);
    const int along = result_.loop_of_level(3);
    const Val start = e_.to_index(e_.load(ranks_, right_.column(b))) * size_;
    for_few(e_, sides_[across], [&](Val line) {
      for_each_strip(e_, sides_[along], lanes_, [&](Val first, int lanes) {
        const auto add = [&](Val inner, const Vals& sum) {
          Point point{.coordinates = Vals(3, inner), .along = along, .lanes = lanes};
          point.coordinates[across] = line;
          point.coordinates[along] = first;
          point.supply = [&](int tensor) {
            return tensor == left_.tensor() ? load_values(left_, a, point)
                                            : load_values(right_, b, point);
          };
          return Vals{points_.accumulate(sum[0], point)};
        };
        const Val place = start + (line * sides_[along]) + first;
        e_.store(fold_few(e_, sides_[1], {e_.load(sums_, place, lanes)}, add)[0], sums_, place);
      });
    });
  }

  KernelFunction& f_;
  Emitter& e_;
  const Access& result_;
  PointEmitter points_;
  Segments left_;
  Segments right_;
  /// The blocks' extents, by loop.
  std::array<int, 3> sides_;
  std::int64_t size_;
  ElementType type_;
  /// The row's blocks, one after another.
  Val sums_;
  /// For each column of blocks in the row, how many come before it.
  Val ranks_;
  ColumnSet columns_;
  int lanes_;
};

void emit_block_spgemm(KernelFunction& function, Phase phase) {
  BlockSpgemm product(function);
  phase == Phase::symbolic ? product.count() : product.write();
}

} // namespace

extern const Schedule block_spgemm{"block_spgemm", matches_block_spgemm, emit_block_spgemm};

} // namespace spardial::kernels
