#include "runtime/host_operands.hpp"

#include "backend/cpu/given_pattern.hpp"
#include "backend/cusparse/cusparse_kernel.hpp"
#include "backend/device/device_arrays.hpp"
#include "backend/device/device_backend.hpp"
#include "backend/device/generated_kernel.hpp"
#include "planner/passes.hpp"
#include "runtime/drivers.hpp"
#include "runtime/evaluate.hpp"
#include "storage/pack.hpp"

#include <spardial/detail/foreign.hpp>

namespace spardial::detail {
namespace {

// A view keeps its pattern, which the zeros that fill blocks would not fit.
TensorType type_on_device(const TensorType& type, Destination destination) {
  if (destination != Destination::view || !type.is_blocked()) {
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

// Whether a dense operand is the destination itself.
bool is_destination(std::span<const TensorType> types, Arguments arguments, std::size_t argument) {
  const TensorType& type = types[argument];
  const bool is_alike = type.rank > 0 && !type.is_sparse() && !types[0].is_sparse() &&
                        type.rank == types[0].rank && type.element == types[0].element;
  return is_alike && overlap_of(*arguments[0], *arguments[argument], type.rank) == Overlap::same;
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
    if (is_destination(types_, host_, argument) &&
        extents_of(type, *host_[argument]) == result_extents) {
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

void evaluate_with_copies(Device device, CallSite& site, Arguments arguments) {
  const TensorType& type = site.graph.types[0];
  auto& destination = const_cast<Descriptor&>(*arguments[0]);
  const TypedGraph typed(site.graph, arguments);
  const Value store = typed[typed.size() - 1];
  const Destination kind = store.node().destination;
  const bool is_replaced = needs_new_values(store, destination) || kind == Destination::fresh ||
                           (type.is_sparse() && kind == Destination::owner);
  if (type.is_sparse() && !is_replaced) {
    require_ordered(type, destination);
  }
  if (type.rank == 0 && kind == Destination::fresh) {
    make_unfilled(type, {}, destination);
  }
  // On the device the result is a tensor of its own, or the host's number.
  std::vector<TensorType> types(site.graph.types.begin(), site.graph.types.end());
  std::vector<Node> nodes(site.graph.nodes.begin(), site.graph.nodes.end());
  types[0] = type_on_device(type, kind);
  nodes.back().destination = type.rank > 0 ? Destination::owner : Destination::view;
  Graph graph = site.graph;
  graph.types = types;
  graph.nodes = nodes;

  const std::shared_ptr<DeviceQueue> queue = queue_of(device);
  Copies copies(*queue, types, arguments);
  std::unique_lock lock(queue->lock());
  copies.upload(as_point(store.shape()));
  lock.unlock();
  evaluate_with(
      DeviceBackend(*queue, Home::host, device == Device::cuda ? cuda_kernel : generated_kernel),
      site, graph, copies.arguments());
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

Plan plan_for_device(const Graph& graph, Arguments arguments, bool as_copies) {
  std::vector<DeviceDescriptor> copies(graph.types.size());
  std::vector<const Descriptor*> planned(arguments, arguments + graph.types.size());
  planned[0] = nullptr;
  for (std::size_t argument = 1; argument < planned.size(); ++argument) {
    const TensorType& type = graph.types[argument];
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
    if (arguments[0] != nullptr && is_destination(graph.types, arguments, argument)) {
      // A copy needs a stretch of addresses to overlap itself.
      copies[argument].head.end = 1;
      planned[0] = planned[argument] = planned[0] == nullptr ? planned[argument] : planned[0];
    }
  }
  return make_plan({graph, planned.data()}, planned.data(), {.placement = Placement::device});
}

} // namespace spardial::detail
