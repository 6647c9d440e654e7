#include "planner/sampled_values.hpp"

#include "ir/graph/operations.hpp"
#include "planner/push_masks.hpp"
#include "planner/temporaries.hpp"

#include <algorithm>

namespace spardial::detail {
namespace {

// A kernel applies a formula to at most this many sparse tensors, and a masked one is sparse.
constexpr int max_sparse_inputs = 2;

bool is_sparse_value(Value value) { return value.type().is_sparse; }

bool is_broadcasting_map(Value value) {
  return value.is(Operation::einsum) && has_formula(value.inputs());
}

bool is_sum_of_products(Value value) {
  return value.is(Operation::product) ||
         (value.is(Operation::einsum) && !is_broadcasting_map(value));
}

// The position of a sparse input that has an entry wherever a formula's result does, or -1.
int sampler_of(Value value) {
  if (value.is(Operation::map) || is_broadcasting_map(value)) {
    for (int position = 0; position < value.node().arity; ++position) {
      if (is_sparse_value(value.input(position)) && reads_elementwise(value, position)) {
        return position;
      }
    }
  }
  return -1;
}

} // namespace

bool reads_elementwise(Value user, int position) {
  if (user.input(position).rank() != user.rank()) {
    return false;
  }
  if (is_broadcasting_map(user)) {
    const Subscripts& subscripts = user.type().subscripts;
    return position < std::ssize(subscripts.inputs) &&
           subscripts.inputs[position] == subscripts.output;
  }
  return position < elementwise_inputs(user) || (form_of(user) == Form::mask && position == 1);
}

bool can_be_sampled(Value value) {
  return value.rank() > 1 && std::ranges::none_of(value.inputs(), is_sparse_value) &&
         (elementwise_inputs(value) > 0 || value.is(Operation::product) ||
          value.is(Operation::einsum));
}

TypedGraph mask_sampled_products(const TypedGraph& graph) {
  TypedGraph masked = graph.without_nodes();
  std::vector<int> images(graph.size());
  std::vector<bool> has_product(graph.size());
  const auto reads_product = [&](Value value) {
    return std::ranges::any_of(value.inputs(),
                               [&](Value input) -> bool { return has_product[input.id()]; });
  };
  for (int id = 0; id < graph.size(); ++id) {
    const Value value = graph[id];
    std::vector<int> in = images_of_inputs(value, images);
    const int sampler = sampler_of(value);
    const int tensors = value.node().arity - (value.is(Operation::map) ? 1 : 2);
    auto sparse_inputs = std::ranges::count_if(value.inputs(), is_sparse_value);
    for (int position = 0; sampler >= 0 && position < value.node().arity; ++position) {
      const Value input = value.input(position);
      // The lowering needs no mask to sample a bare product that meets one other tensor.
      if (sparse_inputs < max_sparse_inputs && !is_sparse_value(input) && has_product[input.id()] &&
          reads_elementwise(value, position) && (tensors > 2 || reads_product(input))) {
        in[position] = masked.add({Operation::mask}, {in[sampler], in[position]});
        ++sparse_inputs;
      }
    }
    images[id] = masked.add_like(value, in);
    has_product[id] =
        !is_in_memory(value.node()) && (is_sum_of_products(value) || reads_product(value));
  }
  return masked;
}

} // namespace spardial::detail
