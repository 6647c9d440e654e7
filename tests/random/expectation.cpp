#include "expectation.hpp"

#include "formats.hpp"
#include "widening.hpp"

#include <algorithm>

namespace random_test {
namespace {

Values converted(Values values, ElementType type) {
  for (Cell& cell : values.cells) {
    if (cell) {
      cell = convert(*cell, type);
    }
  }
  return values;
}

Expectation fit_into_pattern(const Values& pattern, Values values) {
  for (std::size_t position = 0; position < values.cells.size(); ++position) {
    Cell& cell = values.cells[position];
    if (pattern.cells[position]) {
      cell = cell.value_or(Number{});
    } else if (cell) {
      return {Outcome::structure_error};
    }
  }
  return {Outcome::result, std::move(values)};
}

// A group of more than two entries sheds its zeros. Which zeros pad a smaller one is left open.
Expectation fit_two_of_four(const TensorType& type, const Values& entries) {
  Values values = converted(entries, type.element);
  const auto is_stored = [&](const Point& point) { return values[point].has_value(); };
  for (const auto& group : groups_of(type, values.extents, type.level_count - 1)) {
    if (std::ranges::count_if(group, is_stored) <= 2) {
      continue;
    }
    for (const Point& point : group) {
      const bool vanishes = is_zero(values[point].value_or(Number{}));
      if (vanishes != is_zero(entries[point].value_or(Number{}))) {
        throw Undecided();
      }
      if (vanishes) {
        values[point].reset();
      }
    }
    if (std::ranges::count_if(group, is_stored) > 2) {
      return {Outcome::structure_error};
    }
  }
  return {Outcome::result, std::move(values), true};
}

bool is_refused_as_narrowing(const Expression& expression, const Values& value, ElementType type) {
  const auto changes = [&](const Cell& cell) {
    return cell && convert(*cell, type).value != cell->value;
  };
  return is_integer(type) && type != ElementType::boolean && !wraps_when_stored(expression, type) &&
         std::ranges::any_of(value.cells, changes);
}

} // namespace

Expectation expect(const Case& test, const Round& round, const Values& value) {
  const TensorType& type = test.destination_type;
  const Values& old_contents = round.destination.values;
  // A semiring that follows its destination's type has tests of its own.
  if (round.expression.operation == Operation::semiring_product &&
      is_integer(round.expression.element) && round.expression.element != type.element) {
    throw Undecided();
  }
  const bool narrows = is_refused_as_narrowing(round.expression, value, type.element);
  if (!blocks_divide(type, value.extents) ||
      (!test.owns_destination && old_contents.extents != value.extents)) {
    return narrows ? throw Undecided() : Expectation{Outcome::shape_error};
  }
  if (narrows) {
    return {Outcome::limit_error};
  }
  if (!type.is_sparse()) {
    return {Outcome::result, converted(made_dense(value), type.element)};
  }
  const Values entries = made_sparse(value);
  if (!test.owns_destination) {
    return fit_into_pattern(old_contents, converted(entries, type.element));
  }
  if (is_two_of_four(type)) {
    return fit_two_of_four(type, entries);
  }
  Values values = converted(entries, type.element);
  fill_blocks(type, values);
  return {Outcome::result, std::move(values)};
}

} // namespace random_test
