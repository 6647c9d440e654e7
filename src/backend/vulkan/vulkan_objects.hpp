// Arrays and kernels on a Vulkan device.
#pragma once

#include "backend/device/context.hpp"
#include "backend/vulkan/vulkan_api.hpp"

namespace spardial::detail {

/// Destroys an object of the device's.
template <class Handle> class VulkanObject {
public:
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

  VulkanObject(const VulkanApi& vk, Destroy destroy) : device_(vk.device), destroy_(destroy) {}
  VulkanObject(const VulkanObject&) = delete;
  VulkanObject& operator=(const VulkanObject&) = delete;
  ~VulkanObject() { destroy_(device_, handle, nullptr); }

  template <class Create, class... Arguments>
  void make(std::string_view action, Create create, Arguments... arguments) {
    make_vulkan(handle, action, create, device_, arguments...);
  }

  Handle handle = nullptr;

private:
  VkDevice device_;
  Destroy destroy_;
};

struct VulkanBuffer {
  /// The host's can be mapped, and need no flush.
  enum class Place : bool { host, device };

  VulkanBuffer(const VulkanApi& vk, std::int64_t bytes, Place place);

  VulkanObject<VkDeviceMemory> memory;
  VulkanObject<VkBuffer> buffer;
};

/// Its buffers are bound in order, and after them the words: see gather_words in the compiler.
class VulkanFunction final : public LoadedFunction {
public:
  /// Throws DeviceError if the kernel needs more than the device has.
  VulkanFunction(const VulkanApi& vk, const DeviceFunction& function);

  std::vector<Parameter> parameters;
  VulkanObject<VkDescriptorSetLayout> set_layout;
  VulkanObject<VkPipelineLayout> layout;
  VulkanObject<VkDescriptorPool> pool;
  VulkanObject<VkPipeline> pipeline;
  VkDescriptorSet set = nullptr;

private:
  void make_set(const VulkanApi& vk, std::uint32_t buffers);
};

} // namespace spardial::detail
