// The kernels of CUDA: code for the host that calls cuSPARSE, with the generated kernels that
// finish its result, or take its place where a call's sizes or addresses do not suit.
#pragma once

#include "backend/device/context.hpp"

namespace spardial::detail {

/// A generated kernel where cuSPARSE has no function for the statement. The context must be CUDA's.
std::shared_ptr<const DeviceKernel> cuda_kernel(DeviceContext& context, const Statement& statement);

} // namespace spardial::detail
