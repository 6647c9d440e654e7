#include "expression_generator.hpp"

#include "drawer.hpp"
#include "formats.hpp"
#include "formula_generator.hpp"
#include "structure_generator.hpp"
#include "subscripts.hpp"
#include "widening.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

namespace random_test {
namespace {

ElementType any_element(Random& random) {
  return static_cast<ElementType>(random.between(0, static_cast<int>(ElementType::c128)));
}

bool can_store(ElementType stored, ElementType computed) {
  return (is_complex(stored) || !is_complex(computed)) &&
         (!is_integer(stored) || is_integer(computed) || stored == ElementType::boolean);
}

// A node whose type is the promotion of its tensors'.
Expression promoted(Operation operation, std::vector<Expression> children) {
  ElementType element = ElementType::i32;
  for (const Expression& child : children) {
    element = child.leaf == Leaf::text ? element : promote(element, child.element);
  }
  return {operation, element, std::move(children)};
}

Expression as_sum(Expression node) {
  node.element = summed_children(node);
  return node;
}

class ExpressionGenerator final : Drawer {
public:
  explicit ExpressionGenerator(Random& random)
      : random_(random), mixes_elements_(random.percent(18)), mixes_indices_(random.percent(10)),
        structure_percent_(random.one_of({0, 0, 20, 45, 70})) {
    using enum ElementType;
    usual_element_ =
        random.percent(15)
            ? any_element(random)
            : random.weighted<ElementType>({{f64, 48}, {f32, 28}, {i32, 7}, {c128, 2}});
  }

  Blueprint blueprint() {
    if (random_.percent(10)) {
      return blueprint_for_optimize();
    }
    Request root{.is_root = true};
    for (int rank = random_.weighted<int>({{0, 10}, {1, 25}, {2, 55}, {3, 8}, {4, 2}}); rank > 0;
         --rank) {
      root.shape.push_back(dimension());
    }
    root.depth = random_.weighted<int>({{0, 6}, {1, 42}, {2, 38}, {3, 14}});
    if (!root.shape.empty() && random_.percent(8)) {
      result_.expression = update(root);
    } else if (!root.shape.empty() && random_.percent(4)) {
      result_.expression = draw_insert(root);
    } else {
      result_.expression = draw(root);
    }
    choose_destination(root.shape);
    return std::move(result_);
  }

private:
  // CSR times a dense operand, alone or under an epilogue. Few other draws reach the packed
  // kernels.
  Blueprint blueprint_for_optimize() {
    result_.is_for_optimize = true;
    Request root{.shape = {dimension()}, .depth = random_.between(1, 2), .kind = Kind::dense};
    if (random_.percent(55)) {
      root.shape.push_back(new_dimension());
    }
    result_.expression = random_.percent(30) ? update(root) : draw(root);
    choose_destination(root.shape);
    return std::move(result_);
  }

  Random& random() override { return random_; }

  std::size_t new_dimension(Dimension constraints = {}) override {
    result_.dimensions.push_back(constraints);
    return result_.dimensions.size() - 1;
  }

  std::size_t dimension() override {
    const std::size_t count = result_.dimensions.size();
    return count > 0 && random_.percent(35) ? random_.below(count) : new_dimension();
  }

  void require_whole_blocks(const Slot& slot) {
    for (int position = 0; position < slot.type.level_count; ++position) {
      const spardial::Level level = slot.type.level(position);
      for (std::optional dimension = slot.shape[level.dimension]; dimension;
           dimension = result_.dimensions[*dimension].whole) {
        int& multiple = result_.dimensions[*dimension].multiple;
        multiple = std::lcm(multiple, level.block);
      }
    }
  }

  TensorType tensor_type(ElementType element, const Shape& shape, bool sparse) {
    using enum ElementType;
    TensorType type = draw_format(random_, element, static_cast<int>(shape.size()), sparse);
    while (result_.is_for_optimize && sparse && shape.size() == 2 && !is_csr(type)) {
      type = draw_format(random_, element, 2, true);
    }
    if (sparse && mixes_indices_) {
      type.index = random_.one_of({i32, u32, i64, u64});
      type.offset = random_.percent(60) ? type.index : random_.one_of({i32, u32, i64, u64});
    }
    return type;
  }

  Slot slot_for(const Request& request) {
    for (const Slot& slot : result_.slots) {
      const Kind kind = slot.type.is_sparse() ? Kind::sparse : Kind::dense;
      if (slot.shape == request.shape && (request.kind == Kind::any || request.kind == kind) &&
          (request.allow_complex || !is_complex(slot.type.element)) && random_.percent(25)) {
        return slot;
      }
    }
    const ElementType element =
        mixes_elements_ && random_.percent(60) ? any_element(random_) : usual_element_;
    const bool sparse = request.kind == Kind::any
                            ? random_.percent(request.shape.size() == 1 ? 25 : 65)
                            : request.kind == Kind::sparse;
    return {
        tensor_type(request.allow_complex ? element : real_type(element), request.shape, sparse),
        request.shape, result_.slots.size()};
  }

  Expression tensor(const Request& request) {
    const Slot slot = slot_for(request);
    require_whole_blocks(slot);
    result_.slots.push_back(slot);
    return {.element = slot.type.element, .leaf = Leaf::tensor, .index = result_.slots.size() - 1};
  }

  Expression child(Request request) override {
    request.depth = random_.percent(30) ? 0 : std::max(request.depth - 1, 0);
    request.is_root = false;
    return draw(request);
  }

  // The kinds of two operands, of which one suffices to make the result `dominant`.
  std::array<Kind, 2> kinds_for(Kind wanted, Kind dominant) {
    std::array kinds{wanted, wanted};
    if (wanted == dominant) {
      kinds[random_.below(2)] = Kind::any;
    }
    return kinds;
  }

  std::vector<Expression> pair(const Request& request, Kind dominant) {
    const auto [left, right] = kinds_for(request.kind, dominant);
    return {child(request.of(left)), child(request.of(right))};
  }

  std::vector<Expression> factors(const Request& request) {
    const std::size_t inner = dimension();
    const std::size_t first = request.shape.front();
    const std::size_t last = request.shape.back();
    Shape left{first, inner};
    Shape right{inner, last};
    if (request.shape.size() == 2) {
      result_.loop_nests.push_back({first, inner, last});
    } else if (result_.is_for_optimize || random_.percent(75)) {
      right = {inner};
    } else {
      left = {inner};
    }
    if (result_.is_for_optimize && request.kind == Kind::dense) {
      return {tensor(request.of(left).of(Kind::sparse)), child(request.of(right))};
    }
    const auto kinds = kinds_for(request.kind, Kind::dense);
    return {child(request.of(left).of(kinds[0])), child(request.of(right).of(kinds[1]))};
  }

  Expression draw_semiring_product(const Request& request) {
    std::vector<Expression> children = factors(request);
    const Semiring semiring = draw_semiring(random_, children[0].element, children[1].element);
    children.insert(children.end(), {semiring.sum, semiring.product, semiring.identity});
    return {Operation::semiring_product, semiring.product.element, std::move(children)};
  }

  Expression sum(Operation operation, const Request& request) {
    if (request.shape.size() != 2 || request.kind == Kind::sparse || !random_.percent(15)) {
      return promoted(operation, pair(request, Kind::dense));
    }
    std::vector terms{child(request.of(Kind::any)),
                      random_.percent(50)
                          ? draw_column(*this, request)
                          : child(request.of(Shape{request.shape[1]}).of(Kind::dense))};
    random_.shuffle(terms);
    return promoted(operation, std::move(terms));
  }

  Expression scaled(Operation operation, const Expression& tensor, const Request& request) {
    const bool divides = operation == Operation::divide;
    Expression number = draw_number(random_, tensor.element,
                                    divides ? std::vector<Real>{-2, -1, 0.5, 2, 3, 4}
                                            : std::vector<Real>{-2, -1, 0, 0, 0.5, 1, 2, 3},
                                    request.allow_complex);
    const ElementType element = with_number(tensor.element, number.element);
    // Below the root, the number may move across a product, which an infinite factor would show.
    if (divides && (is_integer(element) || request.is_root)) {
      number.choices.push_back(0);
    }
    return {operation, element, {tensor, number}};
  }

  // As in y = A * x + beta * y.
  Expression update(Request request) {
    request.is_root = false;
    request.depth = std::min(request.depth, 2);
    const Expression change = draw(request);
    Expression old = tensor(request.of(random_.percent(75) ? Kind::dense : Kind::sparse));
    result_.partner = result_.slots[old.index].original;
    if (random_.percent(65)) {
      old = scaled(Operation::scale, old, request);
    }
    std::vector terms{change, old};
    random_.shuffle(terms);
    return promoted(random_.percent(80) ? Operation::add : Operation::subtract, std::move(terms));
  }

  // As in slice(X, rows, cols) = value.
  Expression draw_insert(const Request& request) {
    std::vector<Expression> children(2);
    Shape part;
    for (const std::size_t whole : request.shape) {
      children.push_back(draw_selector(*this, whole, part));
    }
    children[1] = child(request.of(part));
    const ElementType element = children[1].element;
    const Slot slot{tensor_type(element, request.shape, false), request.shape,
                    result_.slots.size()};
    result_.partner = slot.original;
    result_.slots.push_back(slot);
    children[0] = {.element = element, .leaf = Leaf::tensor, .index = slot.original};
    return {Operation::insert, element, std::move(children)};
  }

  Expression masked(Operation operation, const Request& request) {
    const bool outside = operation == Operation::mask_complement;
    const Expression mask = child(outside ? request.visibly_sparse() : request.of(Kind::sparse));
    const Expression tensor = child(outside ? request : request.of(Kind::any));
    return {operation, tensor.element, {mask, tensor}};
  }

  Expression draw_sddmm(const Request& request) {
    const std::size_t width = dimension();
    result_.loop_nests.push_back({request.shape[0], request.shape[1], width});
    const Request dense = request.of(Kind::dense);
    return promoted(Operation::sddmm, {child(request.visibly_sparse()),
                                       child(dense.of(Shape{request.shape[0], width})),
                                       child(dense.of(Shape{request.shape[1], width}))});
  }

  Expression draw_einsum(const Request& request) {
    const auto count = random_.weighted<std::size_t>({{1, 25}, {2, 45}, {3, 22}, {4, 8}});
    const Subscripts subscripts = draw_subscripts(random_, count, request.shape.size());
    std::map<char, std::size_t> dimensions;
    Shape loops = request.shape;
    for (std::size_t k = 0; k < request.shape.size(); ++k) {
      dimensions[subscripts.output[k]] = request.shape[k];
    }
    std::vector<Expression> children{{.element = spardial::detail::element_type_of<char>(),
                                      .leaf = Leaf::text,
                                      .subscripts = subscripts}};
    for (const std::string& input : subscripts.inputs) {
      Request operand = request.of(Shape{});
      operand.depth = random_.percent(60) ? 0 : request.depth;
      for (const char index : input) {
        if (!dimensions.contains(index)) {
          loops.push_back(dimensions[index] = dimension());
        }
        operand.shape.push_back(dimensions[index]);
      }
      children.push_back(child(operand));
    }
    result_.loop_nests.push_back(loops);
    return as_sum(promoted(Operation::einsum, std::move(children)));
  }

  Shape any_shape() {
    Shape shape(random_.weighted<std::size_t>({{1, 30}, {2, 60}, {3, 8}, {4, 2}}));
    std::ranges::generate(shape, [&] { return dimension(); });
    return shape;
  }

  Expression reduction(Operation operation, const Request& request) {
    Shape shape = request.shape;
    if (operation == Operation::reduce_all) {
      shape = any_shape();
    } else {
      shape.insert(operation == Operation::reduce_rows ? shape.end() : shape.begin(), dimension());
    }
    const Function function =
        random_.one_of({Function::add, Function::add, Function::max, Function::min});
    Expression node =
        promoted(operation, {child(request.of(shape).of(Kind::any).real(needs_order(function)))});
    node.function = function;
    return function == Function::add ? as_sum(node) : node;
  }

  Expression draw_diagonal(const Request& request) {
    Shape shape{request.shape[0], request.shape[0]};
    if (random_.percent(50)) {
      const std::size_t longer = new_dimension({.at_least = request.shape[0]});
      shape[random_.below(2)] = longer;
    }
    const Expression matrix = child(request.of(shape).of(Kind::any));
    return {Operation::diagonal, matrix.element, {matrix}};
  }

  Expression draw_map(const Request& request) {
    Request input = request;
    input.allow_complex = true;
    std::vector<Expression> children =
        random_.percent(30) ? pair(input, Kind::sparse) : std::vector{child(input)};
    while (children.size() > 1 && children.size() < 5 && random_.percent(35)) {
      const bool is_column = request.shape.size() == 2 && random_.percent(20);
      children.push_back(is_column
                             ? draw_column(*this, input)
                             : child(request.kind == Kind::dense ? input : input.of(Kind::any)));
    }
    std::vector<ElementType> inputs(children.size());
    std::ranges::transform(children, inputs.begin(), &Expression::element);
    children.push_back(draw_formula(random_, inputs, request.allow_complex));
    const ElementType element = children.back().element;
    return {Operation::map, element, std::move(children)};
  }

  Operation operation_for(const Request& request) {
    using enum Operation;
    const std::size_t rank = request.shape.size();
    const int scalar = rank == 0 ? 1 : 0;
    const int vector = rank == 1 ? 1 : 0;
    const int matrix = rank == 2 ? 1 : 0;
    const int dense = request.kind == Kind::sparse ? 0 : 1;
    const int sparse = request.kind == Kind::dense || rank == 0 ? 0 : 1;
    // No operand is a scalar, so the last level of a scalar expression must reduce.
    const int any = rank > 0 || request.depth > 1 ? 1 : 0;
    const int products =
        (vector + matrix) * (result_.is_for_optimize && request.depth == 1 ? 20 : 1);
    return random_.weighted<Operation>({{product, 28 * products},
                                        {semiring_product, 5 * products},
                                        {transpose, 9 * matrix},
                                        {add, 9 * any},
                                        {subtract, 5 * any},
                                        {negate, 2 * any},
                                        {maximum, 1 - scalar},
                                        {minimum, 1 - scalar},
                                        {scale, 6 * any},
                                        {divide, 2 * any},
                                        {hadamard, 6 * any},
                                        {map, 10 * any},
                                        {mask, 6 * sparse},
                                        {mask_complement, 3 * (1 - scalar)},
                                        {prune, 3 * sparse},
                                        {scale_rows, 2 * matrix},
                                        {scale_cols, 2 * matrix},
                                        {sddmm, 5 * matrix * sparse},
                                        {upper_triangle, 2 * matrix},
                                        {lower_triangle, 2 * matrix},
                                        {row_softmax, 4 * matrix},
                                        {einsum, request.allow_einsum ? 14 : 0},
                                        {reduce_rows, 8 * vector * dense},
                                        {reduce_cols, 8 * vector * dense},
                                        {diagonal, 4 * vector * dense},
                                        {reduce_all, 40 * scalar},
                                        {dot, 25 * scalar},
                                        {norm, 20 * scalar}});
  }

  Expression draw(const Request& request) {
    using enum Operation;
    using Limits = std::numeric_limits<std::int64_t>;
    const Shape& shape = request.shape;
    result_.loop_nests.push_back(shape);
    if (request.depth == 0 && !shape.empty()) {
      return tensor(request);
    }
    if (!shape.empty() && !result_.is_for_optimize && random_.percent(structure_percent_)) {
      return draw_structure(*this, request);
    }
    switch (const Operation operation = operation_for(request)) {
    case maximum:
    case minimum:
      return promoted(operation, pair(request.real(), Kind::dense));
    case product:
      return promoted(product, factors(request));
    case semiring_product:
      return draw_semiring_product(request);
    case transpose: {
      const Expression matrix = child(request.of(Shape{shape[1], shape[0]}));
      return {transpose, matrix.element, {matrix}};
    }
    case add:
    case subtract:
      return sum(operation, request);
    case negate:
      return promoted(negate, {child(request)});
    case scale:
    case divide:
      return scaled(operation, child(request), request);
    case hadamard:
      return promoted(hadamard, pair(request, Kind::sparse));
    case mask:
    case mask_complement:
      return masked(operation, request);
    case prune: {
      const Expression input = child(request.visibly_sparse());
      return {prune, input.element, {input, number_of(ElementType::f64, {0, 0, 0.5, 1, 2, 2.5})}};
    }
    case scale_rows:
    case scale_cols: {
      const Shape line{shape[operation == scale_rows ? 0 : 1]};
      return promoted(operation, {child(request), child(request.of(line).of(Kind::dense))});
    }
    case sddmm:
      return draw_sddmm(request);
    case upper_triangle:
    case lower_triangle: {
      const Expression matrix = child(request);
      const std::vector<Real> first{0, 0, 0, 0, 1, 1, -1, -1, 2, -3, Limits::max(), Limits::min()};
      return {operation, matrix.element, {matrix, number_of(ElementType::i64, first)}};
    }
    case row_softmax: {
      const Expression scores = child(request.real());
      return {row_softmax, floating_type(scores.element), {scores}};
    }
    case einsum:
      return draw_einsum(request);
    case reduce_rows:
    case reduce_cols:
    case reduce_all:
      return reduction(operation, request);
    case diagonal:
      return draw_diagonal(request);
    case dot:
      return as_sum(promoted(dot, pair(request.of(any_shape()).of(Kind::any), Kind::sparse)));
    case norm: {
      const Expression input = child(request.of(any_shape()).of(Kind::any));
      return {norm, real_type(floating_type(input.element)), {input}};
    }
    default:
      return draw_map(request);
    }
  }

  bool can_be_destination(const Slot& slot, const Shape& shape) const {
    const bool fits = result_.owns_destination
                          ? slot.shape.size() == shape.size()
                          : slot.shape == shape && (slot.type.is_sparse() || has_views(slot.type));
    return fits && can_store(slot.type.element, result_.expression.element);
  }

  void choose_destination(const Shape& shape) {
    // A round needs an operand to draw, even if the expression has only identities and zeros.
    if (result_.slots.empty()) {
      tensor({.shape = {new_dimension()}});
    }
    const ElementType computed = result_.expression.element;
    Slot& destination = result_.destination;
    destination = {{computed}, shape};
    result_.owns_destination = !shape.empty() && random_.percent(72);
    if (shape.empty()) {
      return;
    }
    if (!result_.partner && random_.percent(35)) {
      result_.partner = random_.one_of(result_.slots).original;
    }
    if (result_.partner && can_be_destination(result_.slots[*result_.partner], shape)) {
      destination.type = result_.slots[*result_.partner].type;
    } else {
      result_.partner.reset();
      // A slice is assigned to in its own tensor's type.
      const ElementType other = result_.expression.operation != Operation::insert &&
                                        random_.percent(mixes_elements_ ? 50 : 4)
                                    ? any_element(random_)
                                    : computed;
      const bool sparse = !result_.is_for_optimize && random_.percent(shape.size() == 1 ? 25 : 55);
      destination.type = tensor_type(can_store(other, computed) ? other : computed, shape, sparse);
      result_.owns_destination |= !sparse && !has_views(destination.type);
    }
    if (!result_.owns_destination || random_.percent(93)) {
      require_whole_blocks(destination);
    }
  }

  Random& random_;
  bool mixes_elements_;
  bool mixes_indices_;
  int structure_percent_;
  ElementType usual_element_;
  Blueprint result_;
};

} // namespace

Blueprint draw_blueprint(Random& random) {
  Blueprint blueprint = ExpressionGenerator(random).blueprint();
  widen_products(blueprint.expression, blueprint.destination.type.element);
  return blueprint;
}

} // namespace random_test
