// A peer that builds its own sparse result.
#pragma once

#include "support/sparse_answers.hpp"
#include "support/timer.hpp"

#include <cstdint>
#include <functional>

namespace bench {

enum class SparseOperation : std::uint8_t { multiply, add };

struct SparsePeer {
  Contender contender;
  /// The result of the contender's latest call, valid until its next.
  std::function<CsrArrays()> answer;
};

} // namespace bench
