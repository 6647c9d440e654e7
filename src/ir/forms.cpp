#include "ir/forms.hpp"

#include "support/element_types.hpp"

#include <algorithm>

namespace spardial::detail {
namespace {

bool any_node(const Formula& formula, const auto& holds) {
  bool found = false;
  for_each_node(formula, [&](const Formula& node) { found = found || holds(node); });
  return found;
}

bool is_difference_of_coordinates(const Formula& value) {
  return value.is(Function::subtract) && value.operands[0].is(Kind::index) &&
         value.operands[1].is(Kind::index);
}

bool is_zero_constant(const Formula& value) {
  return value.is_conversion() ? is_zero_constant(value.operands[0])
                               : value.is(Kind::constant) && value.constant == 0;
}

bool is_banded(const Formula& term) {
  return term.is(Function::select) && is_band(term.operands[0]) &&
         is_zero_constant(term.operands[2]);
}

// Whether the converted parts of a sum add up to the converted sum, but for rounding.
bool keeps_sums(ElementType from, ElementType to) {
  return is_integer(to) ? is_integer(from) && size_of(to) > size_of(from)
                        : !is_half(to) && (is_complex(to) || !is_complex(from));
}

} // namespace

bool has_dense_blocks(const TensorType& type) {
  const auto is = [&](int level, LevelKind kind, LevelPart part) {
    return type.level(level).kind == kind && type.level(level).part == part;
  };
  return type.rank == 2 && type.level_count == 4 && is(0, LevelKind::dense, LevelPart::blocks) &&
         is(1, LevelKind::compressed, LevelPart::blocks) &&
         is(2, LevelKind::dense, LevelPart::within) && is(3, LevelKind::dense, LevelPart::within) &&
         type.level(0).block > 1 && type.level(1).block > 1;
}

bool is_incidence(const TensorType& type) {
  return type.level_count == 3 && type.level(0) == level::dense(0) &&
         type.level(1) == level::repeated(1) && type.level(2) == level::singleton(2);
}

bool is_common_matrix(const TensorType& type) {
  return type.rank == 2 && (type.is_segmented() || type.is_appendable() || has_dense_blocks(type));
}

std::int64_t block_size(const TensorType& type) {
  return has_dense_blocks(type) ? std::int64_t{type.level(0).block} * type.level(1).block : 1;
}

bool reads_only_values(const Formula& formula) {
  return !any_node(formula, [](const Formula& node) {
    return node.is(Kind::index) || (node.reads_tensor() && !node.sparse && !node.is_number());
  });
}

bool depends_on(const Formula& formula, int loop) {
  return any_node(formula, [loop](const Formula& node) {
    return node.is(Kind::index) ? node.id == loop
                                : node.is(Kind::load) && !node.sparse && contains(node.loops, loop);
  });
}

bool is_pointwise(const Formula& formula) {
  return !any_node(formula, [](const Formula& node) {
    return node.is(Kind::unite) || node.is(Kind::without) || node.is(Kind::filter) ||
           node.is(Kind::gather);
  });
}

bool is_linear_in(const Formula& term, const Formula& load) {
  const auto is_linear = [&](const Formula& factor) { return is_linear_in(factor, load); };
  if (is_banded(term)) {
    return is_linear(term.operands[1]);
  }
  if (term.is_conversion()) {
    return keeps_sums(term.operands[0].type, term.type) && is_linear(term.operands[0]);
  }
  if (term.is(Function::negate) || (term.is(Function::divide) && !is_integer(term.type))) {
    return is_linear(term.operands[0]);
  }
  return &term == &load ||
         (term.is(Function::multiply) && std::ranges::any_of(term.operands, is_linear));
}

const Formula& merge_in(const Formula& formula) {
  const auto has_loads = [](const Formula& operand) { return !sparse_loads(operand).empty(); };
  return std::ranges::count_if(formula.operands, has_loads) == 1
             ? merge_in(*std::ranges::find_if(formula.operands, has_loads))
             : formula;
}

bool is_band(const Formula& condition) {
  const std::vector<Formula>& sides = condition.operands;
  if (condition.is(Function::equal)) {
    return sides[0].is(Kind::index) && sides[1].is(Kind::index);
  }
  const auto bounds = [](const Formula& difference, const Formula& number) {
    return is_difference_of_coordinates(difference) &&
           (number.is_number() || number.is(Kind::constant));
  };
  return condition.is(Function::less_equal) &&
         (bounds(sides[0], sides[1]) || bounds(sides[1], sides[0]));
}

std::optional<Band> band_of(const Statement& statement) {
  const auto loads = sparse_loads(statement.formula);
  if (statement.reduction() == nullptr || !statement.reduction()->is_sum() || loads.size() != 1 ||
      loads[0]->loops.size() != 2) {
    return std::nullopt;
  }
  Band band{
      .condition = {}, .bound = constant(0, ElementType::i64), .reduction = *statement.reduction()};
  Formula* term = band.reduction.operands.data();
  while (term->is_conversion()) {
    term = term->operands.data();
  }
  if (!is_banded(*term) || !covers(loops_of(term->operands[0]), loads[0]->loops)) {
    return std::nullopt;
  }
  band.condition = term->operands[0];
  *term = convert(term->operands[1], term->type);
  if (band.condition.is(Function::equal)) {
    band.side = Band::Side::once;
    return band;
  }
  const bool is_bounded_above = is_difference_of_coordinates(band.condition.operands[0]);
  const Formula& difference = band.condition.operands[is_bounded_above ? 0 : 1];
  band.bound = band.condition.operands[is_bounded_above ? 1 : 0];
  const bool rises = difference.operands[0].id == statement.tensors[loads[0]->id].loop_of_level(1);
  band.is_mirrored = !rises;
  band.side = is_bounded_above == rises ? Band::Side::first : Band::Side::last;
  return band;
}

std::optional<Band> searchable_band(const Statement& statement) {
  const auto is_sorted = [&](const Formula* load) {
    const Access& matrix = statement.tensors[load->id];
    return !matrix.layout.unordered && !matrix.type.is_list() && !matrix.type.is_blocked();
  };
  return std::ranges::all_of(sparse_loads(statement.formula), is_sorted) ? band_of(statement)
                                                                         : std::nullopt;
}

Statement within_band(Statement statement) {
  if (std::optional<Band> band = band_of(statement)) {
    *const_cast<Formula*>(statement.reduction()) = std::move(band->reduction);
  }
  return statement;
}

} // namespace spardial::detail
