#include "runtime/host_operands.hpp"

#include "backend/cpu/sparse_results.hpp"
#include "backend/device/device_arrays.hpp"
#include "backend/device/device_plan.hpp"
#include "runtime/drivers.hpp"
#include "runtime/planning.hpp"
#include "storage/pack.hpp"

namespace spardial::detail {
namespace {

// A view keeps its pattern, which the zeros that fill blocks would not fit.
TensorType type_on_device(const Assignment& assignment) {
  const TensorType& type = assignment.types[0];
  if (assignment.owns_destination || !type.is_blocked()) {
    return type;
  }
  std::vector<Level> levels;
  levels.reserve(type.rank);
  for (int dimension = 0; dimension < type.rank; ++dimension) {
    const LevelKind first = type.rank == 1 ? LevelKind::compressed : LevelKind::repeated;
    levels.push_back({dimension == 0 ? first : LevelKind::singleton, dimension});
  }
  return make_tensor_type(type.element, levels, ElementType::i64, ElementType::i64);
}

// The copies of one call's tensors. Their values go back to the queue afterwards.
class Copies {
public:
  Copies(DeviceQueue& queue, std::span<const TensorType> types, Arguments host)
      : queue_(queue), types_(types), host_(host), copies_(types.size()),
        arguments_(host, host + types.size()) {}

  void upload(const Point& result_extents) {
    const TensorType& result = types_[0];
    for (std::size_t argument = 1; argument < types_.size(); ++argument) {
      if (types_[argument].rank > 0) {
        arguments_[argument] = &copy_of(argument, result_extents).head;
      }
    }
    if (result.rank > 0) {
      arguments_[0] = &copies_[0].head;
    }
    if (result.rank > 0 && !copies_[0].value_block) {
      copies_[0] = blank_tensor(result, result_extents);
      if (!result.is_sparse()) {
        give_dense_values(queue_, result, copies_[0]);
      }
    }
  }

  [[nodiscard]] Arguments arguments() const { return arguments_.data(); }
  [[nodiscard]] DeviceDescriptor& result() { return copies_[0]; }

  void recycle() {
    for (DeviceDescriptor& copy : copies_) {
      queue_.recycle(std::move(copy.value_block));
    }
  }

private:
  // An operand that is the destination stays so, since a factor of 0 treats that differently.
  const DeviceDescriptor& copy_of(std::size_t argument, const Point& result_extents) {
    const TensorType& type = types_[argument];
    const TensorType& result = types_[0];
    const bool is_alike = !type.is_sparse() && !result.is_sparse() && type.rank == result.rank &&
                          type.element == result.element &&
                          extents_of(type, *host_[argument]) == result_extents;
    if (is_alike && overlap_of(*host_[0], *host_[argument], type.rank) == Overlap::same) {
      return copies_[0].value_block ? copies_[0]
                                    : copies_[0] = upload_tensor(queue_, result, *host_[0]);
    }
    for (std::size_t earlier = 1; earlier < argument; ++earlier) {
      if (host_[earlier] == host_[argument] && types_[earlier] == type) {
        return on_device(*arguments_[earlier]);
      }
    }
    return copies_[argument] = upload_tensor(queue_, type, *host_[argument]);
  }

  DeviceQueue& queue_;
  std::span<const TensorType> types_;
  Arguments host_;
  std::vector<DeviceDescriptor> copies_;
  std::vector<const Descriptor*> arguments_;
};

} // namespace

void evaluate_with_copies(Device device, CallSite& site, Descriptor& destination,
                          Arguments arguments) {
  const Assignment& assignment = site.assignment;
  const TensorType& type = assignment.types[0];
  const Syntax expression = check_expression(assignment, arguments);
  const bool is_replaced = needs_new_values(assignment, expression, destination) ||
                           (type.is_sparse() && assignment.owns_destination);
  if (type.is_sparse() && !is_replaced) {
    require_ordered(type, destination);
  }
  std::vector<TensorType> types(assignment.types.begin(), assignment.types.end());
  types[0] = type_on_device(assignment);

  const std::shared_ptr<DeviceQueue> queue = queue_of(device);
  Copies copies(*queue, types, arguments);
  std::unique_lock lock(queue->lock());
  copies.upload(as_point(expression.shape));
  lock.unlock();
  evaluate_on_queue(*queue, site,
                    {assignment.nodes, types, type.rank > 0, assignment.wraps_integers}, Home::host,
                    type.rank == 0 ? destination : copies.result().head, copies.arguments());
  lock.lock();
  if (type.rank > 0) {
    OwnedTensor result = download_tensor(*queue, types[0], copies.result());
    if (is_replaced) {
      result.swap_with(destination);
    } else if (type.is_sparse()) {
      fit_into_pattern(types[0], result.descriptor(), type, destination);
    } else {
      copy_elements(type, result.descriptor(), destination);
    }
  }
  copies.recycle();
}

Plan plan_for_device(const Assignment& assignment, Arguments arguments, bool as_copies) {
  std::vector<DeviceDescriptor> copies(assignment.types.size());
  std::vector<const Descriptor*> planned(arguments, arguments + assignment.types.size());
  planned[0] = nullptr;
  for (std::size_t argument = 1; argument < planned.size(); ++argument) {
    const TensorType& type = assignment.types[argument];
    const Layout layout = arguments[argument]->layout;
    if (type.rank > 0 && (as_copies || layout.windowed || layout.packing != Packing::none)) {
      Descriptor& copy =
          (copies[argument] = blank_tensor(type, extents_of(type, *arguments[argument]))).head;
      copy.size = arguments[argument]->size;
      if (!type.is_sparse()) {
        lay_out_dense(type, copy);
      }
      planned[argument] = &copy;
    }
  }
  return make_plan(assignment, check_expression(assignment, planned.data()), planned.data(),
                   {.placement = Placement::device});
}

} // namespace spardial::detail
