#include "ir/substitution.hpp"

#include <algorithm>
#include <array>

namespace spardial::detail {

Program substitution_program(const TensorType& matrix, bool is_backward) {
  constexpr int row = 0;
  constexpr int column = 1;
  const ElementType element = matrix.element;
  const TensorType vector = make_tensor_type(element, std::array{level::dense(0)});
  const Layout contiguous{.unit_dimension = 0};
  Program program;
  program.tensors = {{vector, contiguous, {row}},
                     {matrix, {}, {row, column}},
                     {vector, contiguous, {row}},
                     {vector, contiguous, {row}, true},
                     {vector, contiguous, {column}, true}};
  program.extents = {dynamic_extent, dynamic_extent};

  const auto load = [&](int id) {
    const Access& tensor = program.tensors[id];
    return Formula{.kind = Kind::load,
                   .type = element,
                   .sparse = tensor.type.is_sparse(),
                   .id = id,
                   .loops = tensor.loops};
  };
  const Formula is_solved = call(Function::less, {loop_index(is_backward ? row : column),
                                                  loop_index(is_backward ? column : row)});
  const Formula sum{.kind = Kind::reduce,
                    .type = element,
                    .loops = {column},
                    .operands = {filter(call(Function::multiply, {load(1), load(4)}), is_solved)}};
  program.formula = call(Function::multiply, {call(Function::subtract, {load(3), sum}), load(2)});
  return program;
}

bool is_substitution(const Program& program) {
  return std::ranges::any_of(program.tensors, [&](const Access& tensor) {
    return tensor.is_result && tensor.loops != program.result().loops;
  });
}

} // namespace spardial::detail
