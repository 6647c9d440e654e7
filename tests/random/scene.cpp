#include "scene.hpp"

#include "describe.hpp"
#include "storage/packing/forced_layout.hpp"

namespace random_test {
namespace {

// Enough for the widest strides and the most repeats.
std::size_t room_for_partner(const Round& round) {
  return round.alias == Alias::overlap
             ? (6 * round.operands[round.partner].values.cells.size()) + 16
             : 0;
}

} // namespace

Scene::Scene(const Case& test, const Round& round)
    : random_(round.layout_seed), destination_(test.destination_type, round.destination, random_,
                                               {.room = room_for_partner(round)}),
      twin_(destination_.descriptor()) {
  for (std::size_t operand = 0; operand < round.operands.size(); ++operand) {
    const std::size_t original = round.originals[operand];
    operands_.push_back(original == operand ? build(test, round, operand) : operands_[original]);
  }
}

void Scene::check_operands_unchanged() const {
  for (const Snapshot& snapshot : snapshots_) {
    snapshot.check_unchanged();
  }
}

const Descriptor* Scene::build(const Case& test, const Round& round, std::size_t operand) {
  const Alias alias = operand == round.partner ? round.alias : Alias::none;
  if (alias == Alias::same || alias == Alias::twin) {
    return alias == Alias::same ? &destination_.descriptor().head : &twin_.head;
  }
  BuildOptions options{.may_cancel = round.may_cancel};
  if (alias == Alias::overlap) {
    options.host = destination_.value_memory();
    options.max_shift = random_.one_of({0, 1, 2, 8});
  }
  const Tensor& tensor =
      tensors_.emplace_back(test.operand_types[operand], round.operands[operand], random_, options);
  const std::string name = "operand " + operand_name(operand);
  if (!round.operands[operand].placement.unordered) {
    compare(name + ", as built,", round.operands[operand].values, decode(tensor).values);
  }
  snapshots_.emplace_back(name, tensor);
  const Placement& placement = round.operands[operand].placement;
  if (!placement.optimized) {
    return &tensor.descriptor().head;
  }
  const bool is_for_matrix = (test.destination_type.rank == 2) != placement.misleading_hint;
  packed_.push_back(spardial::detail::pack_matrix(tensor.type(), tensor.descriptor().head,
                                                  {.dense_width = is_for_matrix ? 16 : 0},
                                                  {.packs = true,
                                                   .tiles = placement.tiled,
                                                   .codes = placement.coded,
                                                   .clusters = placement.coded}));
  return &packed_.back()->head;
}

} // namespace random_test
