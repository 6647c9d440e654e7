// Reads a tensor back from its raw arrays, without the library's help.
#pragma once

#include "tensor.hpp"

#include <stdexcept>

namespace random_test {

/// The library did something wrong.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Decoded {
  Values values;
  /// Where each element that is present lies.
  std::vector<std::byte*> addresses;
};

/// Throws Failure unless the indices are sorted, unique and in range, and the descriptor of an
/// owned tensor agrees with its arrays.
Decoded decode(const Tensor& tensor);

} // namespace random_test
