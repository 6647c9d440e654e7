#include "planner/formats.hpp"

#include "ir/forms.hpp"
#include "ir/graph/operations.hpp"
#include "planner/temporaries.hpp"

#include <optional>

namespace spardial::detail {
namespace {

// Blocks stay only where no zero has to fill them up.
bool keeps_levels(Value value, const TensorType& type) {
  switch (form_of(value)) {
  case Form::permutation:
  case Form::intersection:
  case Form::union_of:
  case Form::map:
  case Form::mask:
  case Form::complement:
    return true;
  case Form::triangle:
  case Form::prune:
  case Form::filter:
    return !type.is_blocked();
  default:
    return value.is(Operation::product) && type.is_segmented();
  }
}

// A front end may chain thousands of operations, and share their values.
constexpr int max_followed_depth = 8;

std::optional<TensorType> common_levels(Value value, int depth = 0) {
  if (value.rank() != 2 || depth > max_followed_depth) {
    return std::nullopt;
  }
  if (is_in_memory(value.node())) {
    const TensorType type = value.stored_type();
    return is_common_matrix(type) ? std::optional(type) : std::nullopt;
  }
  std::optional<TensorType> common;
  for (const Value input : value.inputs()) {
    if (input.type().is_sparse) {
      const std::optional<TensorType> own = common_levels(input, depth + 1);
      if (!own || (common && common->levels != own->levels)) {
        return std::nullopt;
      }
      common = own;
    }
  }
  if (!common || !keeps_levels(value, *common)) {
    return std::nullopt;
  }
  for (int level = 0; value.is(Operation::transpose) && level < common->level_count; ++level) {
    common->levels[level].dimension = 1 - common->levels[level].dimension;
  }
  return common;
}

TensorType with_levels_of(Value value, TensorType type) {
  if (const std::optional<TensorType> common =
          value.type().is_sparse ? common_levels(value) : std::nullopt) {
    type.levels = common->levels;
    type.level_count = common->level_count;
  }
  return type;
}

} // namespace

TensorType natural_type(Value value) { return with_levels_of(value, value.stored_type()); }

TypedGraph keep_formats_of_casts(const TypedGraph& graph) {
  TypedGraph kept = graph.without_nodes();
  std::vector<int> images;
  images.reserve(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const Value value = graph[id];
    const std::vector<int> inputs = images_of_inputs(value, images);
    if (value.is(Operation::materialize) && value.stored_type().is_segmented() &&
        value.type().element != value.input(0).type().element) {
      const int type = kept.add_stored_type(with_levels_of(kept[inputs[0]], value.stored_type()));
      images.push_back(kept.add({.operation = Operation::materialize, .parameter = type}, inputs));
    } else {
      images.push_back(kept.add_like(value, inputs));
    }
  }
  return kept;
}

} // namespace spardial::detail
