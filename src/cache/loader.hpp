// Makes a kernel's image runnable. It needs no LLVM.
#pragma once

#include "ir/kernel_image.hpp"

namespace spardial::detail {

struct Kernel {
  std::span<const std::byte> memory{};
  KernelEntry run = nullptr;
  /// The symbolic phase, where the result's entries are counted before they are written.
  KernelEntry symbolic = nullptr;
  ScratchNeed scratch;
  Sharing sharing;
};

/// The address of an import that only some kernels have, or null.
using ImportFinder = void* (*)(const std::string& name);

/// Maps an image and fills in its imports. The code is never both writable and executable.
Kernel load_kernel(const KernelImage& image, ImportFinder find_own = nullptr);

void unload_kernel(const Kernel& kernel) noexcept;

} // namespace spardial::detail
