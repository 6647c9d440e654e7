// The value of an expression, by plain loops over full arrays. It shares no code with the runtime.
#pragma once

#include "case.hpp"

namespace random_test {

struct Reference {
  Values values;
  /// Whether every value on the way was finite and exact.
  bool is_plain = true;
};

/// Throws Undecided where the data allows more than one answer.
Reference compute_reference(const Round& round, bool sparse_destination);

} // namespace random_test
