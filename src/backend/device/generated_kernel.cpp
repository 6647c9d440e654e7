#include "backend/device/generated_kernel.hpp"

#include "backend/device/device_arrays.hpp"
#include "backend/device/shared_kernels.hpp"
#include "cache/kernel_cache.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace spardial::detail {
namespace {

using Role = Parameter::Role;

// Vulkan promises no more, and no GPU holds nearly as many at once.
constexpr std::int64_t max_blocks = 65535;
constexpr double max_scratch_bytes = 0x1p27;

// The buffers that one run borrows from its queue.
struct Workspace {
  DeviceMemory counters;
  /// In the order of their first use, which the functions of a kernel have in common.
  std::vector<std::pair<Parameter, DeviceMemory>> scratch;
};

class GeneratedKernel final : public DeviceKernel {
public:
  GeneratedKernel(DeviceContext& context, Statement statement)
      : statement_(std::move(statement)),
        image_(code_for({{statement_}}, context.targets()).image) {
    for (DeviceFunction& function : image_.functions) {
      loaded_.push_back(function.name.empty() ? nullptr : context.load(function));
      function.code = {};
    }
  }

  void run(DeviceQueue& queue, DeviceDescriptor& result, Arguments tensors) const override {
    Workspace workspace;
    for (std::size_t pass = 0; pass < loaded_.size(); ++pass) {
      if (has_symbolic_phase(statement_.output)) {
        pass == 0 ? clear_counters(queue, result, workspace) : make_room(queue, result, workspace);
      }
      launch(queue, pass, tensors, workspace);
    }
    queue.recycle(std::move(workspace.counters));
    for (auto& [parameter, memory] : workspace.scratch) {
      queue.recycle(std::move(memory));
    }
  }

private:
  [[nodiscard]] std::int64_t counter_count(const DeviceDescriptor& result) const {
    const TensorType& type = statement_.result().type;
    return type.is_segmented() ? level_extent(type.level(0), result.head) : type.level_count;
  }

  void clear_counters(DeviceQueue& queue, const DeviceDescriptor& result, Workspace& work) const {
    work.counters = queue.take(checked_product(counter_count(result), sizeof(std::int64_t)));
    queue.zero(work.counters->address, work.counters->bytes);
  }

  // The host must learn the size to allocate it, and sums the counts while it has them.
  void make_room(DeviceQueue& queue, DeviceDescriptor& result, const Workspace& work) const {
    const TensorType& type = statement_.result().type;
    const std::int64_t count = counter_count(result);
    std::vector<std::int64_t> counters(count + 1);
    if (count > 0) {
      queue.download(counters.data(), work.counters->address, count * 8);
    }
    const auto set_offsets = [&](int level, const std::vector<std::int64_t>& offsets) {
      const std::int64_t bytes = std::ssize(offsets) * size_of(type.offset);
      const WorkArray<std::byte> stored(bytes);
      for (std::int64_t position = 0; position < std::ssize(offsets); ++position) {
        IntegerWriter(stored.data(), type.offset).set(position, offsets[position]);
      }
      queue.upload(const_cast<void*>(result.axes[level].offsets), stored.data(), bytes);
    };
    if (type.is_segmented()) {
      std::exclusive_scan(counters.begin(), counters.end(), counters.begin(), std::int64_t{0});
      give_arrays(queue, type, result, {count, counters.back()});
      set_offsets(1, counters);
      if (count > 0) {
        queue.upload(work.counters->address, counters.data(), count * 8);
      }
      return;
    }
    Point sizes{};
    for (int level = 0; level < type.level_count; ++level) {
      sizes[level] = counters[type.is_list() ? 0 : level];
    }
    give_arrays(queue, type, result, sizes);
    for (int level = 0; level < type.level_count && !type.is_list(); ++level) {
      // The kernel writes where each segment starts.
      std::vector<std::int64_t> offsets(level == 0 ? 1 : sizes[level - 1]);
      offsets.push_back(sizes[level]);
      set_offsets(level, offsets);
    }
    queue.zero(work.counters->address, work.counters->bytes);
  }

  [[nodiscard]] std::int64_t extent(int loop, Arguments tensors) const {
    const auto [tensor, dimension] = statement_.source_of(loop);
    return tensors[tensor]->axis(dimension).extent;
  }

  // About two entries for each thread, where rows are equally long.
  [[nodiscard]] std::int64_t lanes(const DeviceFunction& function, int tensor,
                                   Arguments tensors) const {
    const std::int64_t rows = extent(statement_.tensors[tensor].loop_of_level(0), tensors);
    const std::int64_t mean = tensors[tensor]->size / std::max<std::int64_t>(rows, 1);
    return static_cast<std::int64_t>(std::bit_floor(
        static_cast<std::uint64_t>(std::clamp<std::int64_t>(mean * 2 / 3, 1, function.threads))));
  }

  [[nodiscard]] std::int64_t scratch_points(Arguments tensors) const {
    std::int64_t points = 1;
    for (const int loop : image_.scratch.loops) {
      points =
          checked_product(points, loop == 0 && statement_.splittable ? 1 : extent(loop, tensors));
    }
    return points;
  }

  [[nodiscard]] std::int64_t block_count(const DeviceFunction& function, Arguments tensors) const {
    const auto by_rows = std::ranges::find(function.parameters, Role::lanes, &Parameter::role);
    auto threads = static_cast<double>(by_rows == function.parameters.end()
                                           ? function.threads
                                           : lanes(function, by_rows->tensor, tensors));
    for (const int loop : function.loops) {
      threads *= static_cast<double>(extent(loop, tensors));
    }
    // Rows and indices may be stored more widely than on a CPU.
    const double own_bytes = 2.0 * static_cast<double>(image_.scratch.bytes) *
                             static_cast<double>(scratch_points(tensors));
    threads = std::min({threads, std::max(max_scratch_bytes / std::max(own_bytes, 1.0), 1.0),
                        static_cast<double>(max_blocks * function.block)});
    return (static_cast<std::int64_t>(threads) + function.block - 1) / function.block;
  }

  void* scratch(DeviceQueue& queue, Parameter buffer, std::int64_t elements,
                Workspace& work) const {
    auto found =
        std::ranges::find(work.scratch, buffer, &std::pair<Parameter, DeviceMemory>::first);
    if (found == work.scratch.end()) {
      found = work.scratch.emplace(found, buffer,
                                   queue.take(checked_product(elements, buffer.position)));
    }
    if (image_.scratch.is_row) {
      queue.zero(found->second->address, found->second->bytes);
    }
    return found->second->address;
  }

  [[nodiscard]] std::uint64_t number(Parameter word, Arguments tensors) const {
    std::array<std::uint64_t, 2> words{};
    copy_bytes(words.data(), tensors[word.tensor]->values,
               size_of(statement_.tensors[word.tensor].type.element));
    return words[word.position];
  }

  void launch(DeviceQueue& queue, std::size_t pass, Arguments tensors, Workspace& work) const {
    const DeviceFunction& function = image_.functions[pass];
    const std::int64_t blocks = block_count(function, tensors);
    if (blocks == 0 || !loaded_[pass]) {
      return;
    }
    const auto address = [](const void* array) { return reinterpret_cast<std::uint64_t>(array); };
    const auto value_of = [&](Parameter parameter) -> std::uint64_t {
      const auto [role, tensor, position] = parameter;
      switch (role) {
      case Role::values:
        return address(tensors[tensor]->values);
      case Role::offsets:
        return address(tensors[tensor]->axis(position).offsets);
      case Role::indices:
        return address(tensors[tensor]->axis(position).indices);
      case Role::counters:
        return address(work.counters->address);
      case Role::scratch:
        return address(scratch(queue, parameter,
                               checked_product(blocks * function.block, scratch_points(tensors)),
                               work));
      case Role::stride:
        return tensors[tensor]->axis(position).stride;
      case Role::size:
        return tensors[tensor]->size;
      case Role::extent:
        return extent(position, tensors);
      case Role::number:
        return number(parameter, tensors);
      case Role::lanes:
        return lanes(function, tensor, tensors);
      default:
        return blocks;
      }
    };
    const WorkArray<std::uint64_t> values(std::ssize(function.parameters));
    std::ranges::transform(function.parameters, values.data(), value_of);
    queue.launch(*loaded_[pass], {values.data(), function.parameters.size()}, blocks);
  }

  Statement statement_;
  KernelImage image_;
  /// Null for a pass that has nothing to do.
  std::vector<std::unique_ptr<LoadedFunction>> loaded_;
};

} // namespace

std::shared_ptr<const DeviceKernel> generated_kernel(DeviceContext& context,
                                                     const Statement& statement) {
  return shared_kernel(context, "generated", statement,
                       [&] { return std::make_unique<GeneratedKernel>(context, statement); });
}

} // namespace spardial::detail
