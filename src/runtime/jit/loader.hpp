// Makes a kernel's image runnable. It needs no LLVM.
#pragma once

#include "runtime/program/kernel_image.hpp"

namespace spardial::detail {

struct Kernel {
  KernelEntry run = nullptr;
  /// The first pass, where the result is counted before it is written.
  KernelEntry count = nullptr;
  ScratchNeed scratch;
  Sharing sharing;
};

/// The code stays mapped until the process ends, and is never both writable and executable.
Kernel load_kernel(const KernelImage& image);

} // namespace spardial::detail
