#include "structure_reference.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace random_test {
namespace {

using Parts = std::vector<Values>;

Values tabulated(const Point& extents, bool sparse, const std::function<Cell(const Point&)>& cell) {
  Values values(extents, sparse);
  for_each_point(extents, [&](const Point& point) { values[point] = cell(point); });
  return sparse ? values : made_dense(values);
}

// A product may take the parts of a stack in their own types.
Cell widened(const Cell& cell, ElementType type) {
  if (!cell) {
    return cell;
  }
  const Number wide = convert(*cell, computed_type(type));
  if (!is_integer(type) && is_finite(wide) && wide.value != cell->value) {
    throw Undecided();
  }
  return wide;
}

Point chosen_by(const Expression& selector, std::int64_t extent) {
  if (selector.operation == Operation::mask_positions || selector.leaf == Leaf::list) {
    return selector.leaf == Leaf::list ? selector.indices : selector.children[0].indices;
  }
  const Point ends = selector.leaf == Leaf::range ? selector.indices : Point{0, extent};
  Point indices(ends[1] - ends[0]);
  std::iota(indices.begin(), indices.end(), ends[0]);
  return indices;
}

/// Where each element of a slice lies in the whole.
struct Selection {
  Selection(const Expression& node, const Point& whole) {
    for (const std::int64_t extent : whole) {
      lists.push_back(
          chosen_by(node.children[node.children.size() - whole.size() + lists.size()], extent));
      extents.push_back(std::ssize(lists.back()));
    }
  }

  Point operator()(Point point) const {
    for (std::size_t k = 0; k < point.size(); ++k) {
      point[k] = lists[k][point[k]];
    }
    return point;
  }

  std::vector<Point> lists;
  Point extents;
};

Values inserted(const Expression& node, Values whole, const Values& part) {
  const Selection selection(node, whole.extents);
  for_each_entry(made_dense(part), [&](const Point& point, const Number& number) {
    whole[selection(point)] = convert(number, node.element);
  });
  return whole;
}

// Vectors become columns beside a matrix, and dense parts lose their zeros beside a sparse one.
Parts alike(Parts parts, bool as_matrices, bool as_sparse) {
  for (const Values& part : parts) {
    as_matrices |= part.extents.size() == 2;
    as_sparse |= part.sparse;
  }
  for (Values& part : parts) {
    part.extents.resize(as_matrices ? 2 : 1, 1);
    part = as_sparse ? made_sparse(part) : part;
  }
  return parts;
}

Values stacked(const Expression& node, const Parts& blocks) {
  const Operation operation = node.operation;
  const Parts parts =
      alike(blocks, operation != Operation::vstack, operation == Operation::block_diagonal);
  std::vector<Point> corners{Point(parts[0].extents.size())};
  Point extents = parts[0].extents;
  for (const Values& part : parts) {
    Point next = corners.back();
    for (std::size_t k = 0; k < next.size(); ++k) {
      if (operation != (k == 0 ? Operation::hstack : Operation::vstack)) {
        extents[k] = next[k] += part.extents[k];
      }
    }
    corners.push_back(next);
  }
  Values whole(extents, parts[0].sparse);
  for (std::size_t block = 0; block < parts.size(); ++block) {
    for_each_entry(parts[block], [&](Point point, const Number& number) {
      std::ranges::transform(point, corners[block], point.begin(), std::plus());
      whole[point] = widened(number, node.element);
    });
  }
  return whole;
}

Values kronecker(ElementType type, const Parts& factors) {
  const Parts parts = alike(factors, false, false);
  const Point& inner = parts[1].extents;
  const auto with_inner = [&](Point point, const auto& function) {
    std::ranges::transform(point, inner, point.begin(), function);
    return point;
  };
  return tabulated(with_inner(parts[0].extents, std::multiplies()), parts[0].sparse,
                   [&](const Point& at) {
                     const Cell& a = parts[0][with_inner(at, std::divides())];
                     const Cell& b = parts[1][with_inner(at, std::modulus())];
                     return a && b ? Cell(compute(Function::multiply, type, *a, *b)) : Cell();
                   });
}

Values mirrored(const Expression& node, const Values& triangle) {
  const bool is_upper = node.children[0].operation == Operation::upper_triangle;
  return tabulated(triangle.extents, triangle.sparse, [&](const Point& at) {
    if (at[0] == at[1] || (at[0] < at[1]) == is_upper) {
      return triangle[at];
    }
    Cell cell = triangle[{at[1], at[0]}];
    if (cell && node.operation == Operation::hermitian) {
      cell->value = std::conj(cell->value);
    }
    return cell;
  });
}

std::vector<Cell> line_of(const Values& matrix, bool is_row, std::int64_t number) {
  std::vector<Cell> cells;
  cells.reserve(matrix.extents[is_row ? 1 : 0]);
  for (std::int64_t k = 0; k < matrix.extents[is_row ? 1 : 0]; ++k) {
    cells.push_back(matrix[is_row ? Point{number, k} : Point{k, number}]);
  }
  return cells;
}

bool is_greater(const Number& a, const Number& b) {
  if (std::isnan(a.value.real()) || std::isnan(b.value.real())) {
    return !std::isnan(b.value.real());
  }
  if (a.error + b.error == 0) {
    return a.value.real() > b.value.real();
  }
  return !is_zero(compute(Function::less, ElementType::f64, b, a));
}

// The places of the entries, the greatest first.
Point ranked(const std::vector<Cell>& line) {
  std::vector<std::pair<std::int64_t, Number>> entries;
  for (std::int64_t place = 0; const Cell& cell : line) {
    if (cell) {
      entries.emplace_back(place, *cell);
    }
    ++place;
  }
  std::ranges::stable_sort(entries, is_greater, &std::pair<std::int64_t, Number>::second);
  Point places;
  for (const auto& entry : entries) {
    places.push_back(entry.first);
  }
  return places;
}

Values greatest(const Values& matrix, std::int64_t k) {
  Values kept(matrix.extents, true);
  for (std::int64_t row = 0; row < matrix.extents[0]; ++row) {
    Point places = ranked(line_of(matrix, true, row));
    places.resize(std::min(k, std::ssize(places)));
    for (const std::int64_t column : places) {
      kept[{row, column}] = matrix[{row, column}];
    }
  }
  return kept;
}

Number mean_of(ElementType type, const std::vector<Cell>& line) {
  Number sum;
  for (const Cell& cell : line) {
    sum = cell ? accumulate(type, sum, *cell) : sum;
  }
  return compute(Function::divide, type, sum, exactly(std::max<Real>(1, line.size())));
}

Number variance_of(ElementType type, const std::vector<Cell>& line) {
  const Real count = std::max<Real>(1, line.size());
  Complex sum;
  Real largest = 0;
  Real error = 0;
  for (const Cell& cell : line) {
    const Number number = cell.value_or(Number{});
    if (!is_finite(number)) {
      return exactly(not_a_number);
    }
    sum += number.value;
    largest = std::max(largest, std::abs(number.value));
    error = std::max(error, number.error);
  }
  Real variance = 0;
  for (const Cell& cell : line) {
    variance += std::norm(cell.value_or(Number{}).value - (sum / count)) / count;
  }
  // A stable method is as good as an exact one on values that are a few roundings off.
  error += largest * 0x1p-52L * (2 + std::sqrt(count));
  error *= (2 * std::sqrt(variance)) + error;
  return after_roundings({variance, error, variance + error}, computed_type(type), 2);
}

Values statistic(const Expression& node, const Values& matrix) {
  using enum Operation;
  const Operation operation = node.operation;
  const bool by_rows = operation == row_count || operation == row_mean ||
                       operation == row_variance || operation == row_argmax;
  return tabulated({matrix.extents[by_rows ? 0 : 1]}, false, [&](const Point& at) {
    const std::vector<Cell> line = line_of(matrix, by_rows, at[0]);
    if (operation == row_count || operation == col_count) {
      return exactly(std::ranges::count_if(line, &Cell::has_value));
    }
    if (operation == row_argmax || operation == col_argmax) {
      const Point places = ranked(line);
      return exactly(places.empty() ? -1 : places[0]);
    }
    return operation == row_mean || operation == col_mean ? mean_of(node.element, line)
                                                          : variance_of(node.element, line);
  });
}

} // namespace

Values compute_structure(const Expression& node, const Parts& tensors) {
  using enum Operation;
  const Point& last = node.children.back().indices;
  switch (node.operation) {
  case slice: {
    const Selection selection(node, tensors[0].extents);
    return tabulated(selection.extents, tensors[0].sparse,
                     [&](const Point& at) { return tensors[0][selection(at)]; });
  }
  case insert:
    return inserted(node, tensors[0], tensors[1]);
  case hstack:
  case vstack:
  case block_diagonal:
    return stacked(node, tensors);
  case kron:
    return kronecker(node.element, tensors);
  case identity:
  case zeros:
    return tabulated({node.children[0].indices[1], last[1]}, true, [&](const Point& at) {
      return node.operation == identity && at[0] == at[1] ? Cell(exactly(1)) : Cell();
    });
  case diagonal_matrix:
    return tabulated(Point(2, tensors[0].extents[0]), true, [&](const Point& at) {
      return at[0] == at[1] ? tensors[0][{at[0]}] : Cell();
    });
  case with_diagonal:
    return tabulated(tensors[0].extents, tensors[0].sparse, [&](const Point& at) {
      if (at[0] != at[1]) {
        return widened(tensors[0][at], node.element);
      }
      return widened(tensors.size() > 1 ? tensors[1][{at[0]}].value_or(Number{})
                                        : node.children[1].number,
                     node.element);
    });
  case symmetric:
  case hermitian:
    return mirrored(node, tensors[0]);
  case column:
    return made_dense(tensors[0]);
  case row_top_k:
    return greatest(tensors[0], last[1]);
  default:
    return statistic(node, tensors[0]);
  }
}

} // namespace random_test
