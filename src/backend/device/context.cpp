#include "backend/device/context.hpp"

#include "backend/device/generated_kernel.hpp"
#include "storage/memory.hpp"

#include <spardial/error.hpp>

#include <algorithm>
#include <utility>

namespace spardial::detail {
namespace {

// Vulkan clears whole words, and every driver aligns at least this much.
constexpr std::int64_t granule = 256;

} // namespace

std::shared_ptr<const DeviceKernel> DeviceContext::kernel_for(const Program& program) {
  return generated_kernel(*this, program);
}

DeviceMemory DeviceQueue::take(std::int64_t bytes) {
  DeviceMemory* best = nullptr;
  for (DeviceMemory& spare : spares_) {
    const bool fits =
        spare && spare->bytes >= bytes && spare->bytes - bytes <= granule + (bytes / 8);
    best = fits && (best == nullptr || spare->bytes <= (*best)->bytes) ? &spare : best;
  }
  if (best != nullptr) {
    return std::exchange(*best, nullptr);
  }
  return new_block(bytes);
}

std::unique_ptr<DeviceBlock> DeviceQueue::new_block(std::int64_t bytes) {
  const std::int64_t size =
      checked_product(((std::max<std::int64_t>(bytes, 1) - 1) / granule) + 1, granule);
  try {
    return std::make_unique<DeviceBlock>(context_, size);
  } catch (const DeviceError&) {
    if (std::ranges::count(spares_, nullptr) == std::ssize(spares_)) {
      throw;
    }
  }
  spares_ = {};
  return std::make_unique<DeviceBlock>(context_, size);
}

void DeviceQueue::recycle(DeviceMemory block) noexcept {
  if (block.use_count() == 1 && &block->context == &context_) {
    auto* gap = std::ranges::find(spares_, nullptr);
    gap = gap == spares_.end() ? spares_.begin() : gap;
    *std::move(gap + 1, spares_.end(), gap) = std::move(block);
  }
}

} // namespace spardial::detail
