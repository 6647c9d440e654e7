// What the compiler's later passes know of a function that has been lowered to loops on buffers. It
// stands in the IR, as an attribute of the function.
#pragma once

#include "ir/kernel_image.hpp"

namespace spardial::detail {

/// How many steps of a loop are summed before the sum joins a compensated total.
struct SumBlocks {
  /// 0 where the function's sums need no compensation.
  std::int64_t if_moderate = 0;
  std::int64_t if_long = 0;
  /// Whether few loops are longer than a block, as among the rows of a sparse matrix.
  bool are_rare = false;
};

struct Signature {
  /// The tensors that the parameters refer to.
  std::vector<Access> tensors;
  Output output = Output::dense;
  bool splittable = false;
  /// What each argument of the function stands for.
  std::vector<Parameter> parameters;
  ScratchNeed scratch;
  Sharing sharing;
  SumBlocks sums;
  /// Whether a schedule wrote the loops. On a device it then shares out the work itself.
  bool is_scheduled = false;
  /// The threads that a device's function has work for.
  DeviceFunction launch;
};

} // namespace spardial::detail
