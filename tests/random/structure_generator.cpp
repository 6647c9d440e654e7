#include "structure_generator.hpp"

#include "formula_generator.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace random_test {
namespace {

Expression structure(Operation operation, std::vector<Expression> children) {
  Expression node{operation, {}, std::move(children)};
  node.element = structure_element(node);
  return node;
}

Expression indices_leaf(Leaf leaf, std::size_t part, std::size_t whole) {
  return {.element = ElementType::i64, .leaf = leaf, .part = part, .whole = whole};
}

Expression length_of(std::size_t dimension) {
  return indices_leaf(Leaf::range, dimension, dimension);
}

enum class Selector : std::uint8_t { all, range, list, mask };

Selector draw_kind_of_selector(Random& random) {
  using enum Selector;
  return random.weighted<Selector>({{all, 3}, {range, 3}, {list, 3}, {mask, 1}});
}

Expression selector_of(Selector kind, std::size_t part, std::size_t whole) {
  if (kind == Selector::all) {
    return {Operation::all, ElementType::i64};
  }
  Expression leaf = indices_leaf(kind == Selector::range ? Leaf::range : Leaf::list, part, whole);
  return kind == Selector::mask
             ? Expression{Operation::mask_positions, ElementType::i64, {leaf, length_of(whole)}}
             : leaf;
}

class StructureGenerator {
public:
  StructureGenerator(Drawer& drawer, const Request& request)
      : drawer_(drawer), random_(drawer.random()), request_(request), shape_(request.shape) {}

  Expression draw() {
    using enum Operation;
    const int vector = shape_.size() == 1 ? 1 : 0;
    const int matrix = shape_.size() == 2 ? 1 : 0;
    const int square = matrix == 1 && shape_[0] == shape_[1] ? 1 : 0;
    const int sparse = request_.kind == Kind::dense ? 0 : 1;
    const int statistic = request_.kind == Kind::sparse ? 0 : vector;
    const auto operation = random_.weighted<Operation>({{slice, 24},
                                                        {hstack, 8 * matrix},
                                                        {vstack, 8 * (matrix + vector)},
                                                        {block_diagonal, 5 * matrix * sparse},
                                                        {kron, (8 * matrix) + (2 * vector)},
                                                        {identity, 8 * square * sparse},
                                                        {zeros, 2 * matrix * sparse},
                                                        {diagonal_matrix, 12 * square * sparse},
                                                        {with_diagonal, 5 * matrix},
                                                        {symmetric, 10 * square},
                                                        {hermitian, 5 * square},
                                                        {row_top_k, 9 * matrix * sparse},
                                                        {row_count, 2 * statistic},
                                                        {col_count, 2 * statistic},
                                                        {row_mean, 2 * statistic},
                                                        {col_mean, 2 * statistic},
                                                        {row_variance, 4 * statistic},
                                                        {col_variance, 4 * statistic},
                                                        {row_argmax, 3 * statistic},
                                                        {col_argmax, 3 * statistic}});
    return structure(operation, children_of(operation));
  }

private:
  std::vector<Expression> children_of(Operation operation) {
    using enum Operation;
    switch (operation) {
    case slice:
      return sliced();
    case hstack:
    case vstack:
    case block_diagonal:
      return blocks(operation);
    case kron:
      return factors();
    case identity:
      return {length_of(shape_[0])};
    case zeros:
      return {length_of(shape_[0]), length_of(shape_[1])};
    case diagonal_matrix:
      return {child({shape_[0]}, Kind::any)};
    case with_diagonal:
      return with_new_diagonal();
    case symmetric:
    case hermitian: {
      const Expression matrix = drawer_.child(request_);
      return {{random_.one_of({upper_triangle, lower_triangle}),
               matrix.element,
               {matrix, number_of(ElementType::i64, {0})}}};
    }
    case row_top_k: {
      Expression k = length_of(0);
      k.choices = {0, 1, 1, 2, 2, 3, 5, 16, 17, 30, 1e18L};
      return {drawer_.child(request_.of(Kind::any).real()), k};
    }
    default:
      const bool by_rows = operation == row_count || operation == row_mean ||
                           operation == row_variance || operation == row_argmax;
      Shape sides = shape_;
      sides.insert(by_rows ? sides.end() : sides.begin(), drawer_.dimension());
      return {drawer_.child(request_.of(sides).of(Kind::any).real(operation == row_argmax ||
                                                                  operation == col_argmax))};
    }
  }

  Expression child(Shape shape, Kind kind) {
    return drawer_.child(request_.of(std::move(shape)).of(kind));
  }

  // One sparse part makes the whole sparse.
  Kind kind_of_part(bool decides) const {
    return request_.kind == Kind::sparse && !decides ? Kind::any : request_.kind;
  }

  std::array<std::size_t, 2> split(std::size_t whole, Share first) {
    const Share rest = first == Share::factor ? Share::rest_of_product : Share::rest_of_sum;
    return {drawer_.new_dimension({.share = first, .whole = whole}),
            drawer_.new_dimension({.share = rest, .whole = whole})};
  }

  std::vector<Expression> sliced() {
    std::vector<Expression> children(1);
    Shape whole;
    for (const std::size_t part : shape_) {
      const Selector kind = draw_kind_of_selector(random_);
      if (kind == Selector::all) {
        whole.push_back(part);
      } else if (kind == Selector::list && random_.percent(50)) {
        whole.push_back(random_.percent(50) ? part : drawer_.dimension());
      } else {
        whole.push_back(drawer_.new_dimension({.at_least = part}));
      }
      children.push_back(selector_of(kind, part, whole.back()));
    }
    children[0] = drawer_.child(request_.of(whole));
    return children;
  }

  std::vector<Expression> blocks(Operation operation) {
    const int count = random_.weighted<int>({{1, 1}, {2, 7}, {3, 2}});
    const int deciding = random_.between(0, count - 1);
    std::vector<Expression> children;
    Shape rest = shape_;
    for (int block = 0; block < count; ++block) {
      const bool is_vector =
          block + 1 < count && operation != Operation::vstack && random_.percent(15);
      Shape own = rest;
      for (std::size_t dimension = 0; block + 1 < count && dimension < own.size(); ++dimension) {
        if (operation != (dimension == 0 ? Operation::hstack : Operation::vstack)) {
          const auto parts =
              split(rest[dimension], is_vector && dimension == 1 ? Share::one : Share::term);
          own[dimension] = parts[0];
          rest[dimension] = parts[1];
        }
      }
      own.resize(is_vector ? 1 : own.size());
      children.push_back(
          child(own, kind_of_part(block == deciding && operation != Operation::block_diagonal)));
    }
    return children;
  }

  std::vector<Expression> factors() {
    std::array<Shape, 2> shapes;
    for (const std::size_t whole : shape_) {
      // Square factors may be identities.
      const bool is_square = !shapes[0].empty() && whole == shape_[0] && random_.percent(70);
      const auto parts =
          is_square ? std::array{shapes[0][0], shapes[1][0]} : split(whole, Share::factor);
      shapes[0].push_back(parts[0]);
      shapes[1].push_back(parts[1]);
    }
    if (shape_.size() == 2 && random_.percent(8)) {
      shapes[0].pop_back();
      shapes[1].back() = shape_[1];
    }
    const bool first_decides = random_.percent(50);
    return {child(shapes[0], kind_of_part(first_decides)),
            child(shapes[1], kind_of_part(!first_decides))};
  }

  std::vector<Expression> with_new_diagonal() {
    const Expression matrix = drawer_.child(request_);
    if (shape_[0] != shape_[1] || random_.percent(20)) {
      return {matrix, number_of(matrix.element, {0, 1, 1})};
    }
    return {matrix, child({shape_[0]}, Kind::any)};
  }

  Drawer& drawer_;
  Random& random_;
  Request request_;
  Shape shape_;
};

void draw_list(Random& random, Expression& list, std::int64_t count, std::int64_t whole,
               bool is_mask) {
  if (count > 0 && whole == 0) {
    throw Undecided();
  }
  list.indices.resize(whole);
  std::iota(list.indices.begin(), list.indices.end(), 0);
  random.shuffle(list.indices);
  list.indices.resize(count);
  if (!is_mask && (count > whole || random.percent(40))) {
    std::ranges::generate(list.indices, [&] { return random.below(whole); });
  }
  if (is_mask || random.percent(25)) {
    std::ranges::sort(list.indices);
  }
}

} // namespace

Expression draw_structure(Drawer& drawer, const Request& request) {
  return StructureGenerator(drawer, request).draw();
}

Expression draw_column(Drawer& drawer, const Request& request) {
  return structure(Operation::column,
                   {drawer.child(request.of(Shape{request.shape[0]}).of(Kind::any))});
}

Expression draw_selector(Drawer& drawer, std::size_t whole, Shape& part) {
  const Selector kind = draw_kind_of_selector(drawer.random());
  if (kind == Selector::all) {
    part.push_back(whole);
  } else {
    part.push_back(kind == Selector::list
                       ? drawer.dimension()
                       : drawer.new_dimension({.share = Share::at_most, .whole = whole}));
  }
  return selector_of(kind, part.back(), whole);
}

bool is_structure(Operation operation) {
  return operation == Operation::slice || operation == Operation::insert ||
         (operation >= Operation::hstack && operation <= Operation::row_top_k);
}

ElementType structure_element(const Expression& node) {
  using enum Operation;
  const ElementType first = node.children[0].element;
  switch (node.operation) {
  case hstack:
  case vstack:
  case block_diagonal:
  case with_diagonal: {
    std::vector<ElementType> types;
    for (const Expression& child : node.children) {
      if (child.element != ElementType::boolean) {
        types.push_back(child.element);
      }
    }
    if (std::ranges::all_of(types, [&](ElementType type) { return type == types[0]; })) {
      return types.empty() ? first : types[0];
    }
    return std::accumulate(types.begin(), types.end(), types[0], spardial::detail::promote);
  }
  case kron:
    return promote(first, node.children[1].element);
  case identity:
  case zeros:
    return ElementType::boolean;
  case row_mean:
  case col_mean:
    return floating_type(first);
  case row_variance:
  case col_variance:
    return real_type(floating_type(first));
  case row_count:
  case col_count:
  case row_argmax:
  case col_argmax:
    return ElementType::i64;
  default:
    return first;
  }
}

std::int64_t draw_share(Random& random, const std::vector<Dimension>& dimensions,
                        const Point& earlier) {
  const Dimension& own = dimensions[earlier.size()];
  const std::int64_t whole = earlier[own.whole.value_or(0)];
  if (own.share == Share::rest_of_sum) {
    return whole - earlier.back();
  }
  if (own.share == Share::rest_of_product) {
    return earlier.back() == 0 ? own.multiple : whole / earlier.back();
  }
  const int other = own.share == Share::at_most ? 1 : dimensions[earlier.size() + 1].multiple;
  Point fitting;
  for (std::int64_t extent = 0; extent <= std::max<std::int64_t>(whole, 4);
       extent += own.multiple) {
    const bool fits = own.share == Share::factor
                          ? whole == 0 || (extent > 0 && whole % (extent * other) == 0)
                          : extent <= whole && (whole - extent) % other == 0;
    if (fits && (own.share != Share::one || extent == 1)) {
      fitting.push_back(extent);
    }
  }
  // The ends leave a part empty or trivial, which tests less.
  if (fitting.size() > 2 && random.percent(75)) {
    return fitting[1 + random.below(fitting.size() - 2)];
  }
  return fitting.empty() ? -1 : random.one_of(fitting);
}

void draw_indices(Random& random, Expression& expression, const Point& dimensions) {
  for (Expression& child : expression.children) {
    if (child.leaf == Leaf::list) {
      draw_list(random, child, dimensions[child.part], dimensions[child.whole],
                expression.operation == Operation::mask_positions);
    } else if (child.leaf == Leaf::range && !child.choices.empty()) {
      child.indices = {0, static_cast<std::int64_t>(random.one_of(child.choices))};
    } else if (child.leaf == Leaf::range) {
      const std::int64_t count = dimensions[child.part];
      const auto first =
          static_cast<std::int64_t>(random.below(dimensions[child.whole] - count + 1));
      child.indices = {first, first + count};
    }
    draw_indices(random, child, dimensions);
  }
}

} // namespace random_test
