// A kernel from the library path: code for the host that calls cuSPARSE, and the generated kernels
// that finish its result, or stand in for it where a call's sizes or addresses do not suit.
#pragma once

#include "backend/device/context.hpp"
#include "ir/library_call.hpp"

namespace spardial::detail {

/// The context must be CUDA's, and the call the program's.
std::shared_ptr<const DeviceKernel> cusparse_kernel(DeviceContext& context, const Program& program,
                                                    const LibraryCall& call);

} // namespace spardial::detail
