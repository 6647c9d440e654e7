// The order in which an einsum's operands are contracted.
#pragma once

#include "ir/formula.hpp"

#include <map>
#include <optional>
#include <vector>

namespace spardial::detail {

struct Factor {
  Loops loops;
  bool sparse = false;
  /// The share of it that is stored.
  double density = 1;
};

/// Two factors to contract first, or one twice, to sum on its own; and the factor that they give.
struct Pairing {
  std::size_t first = 0;
  std::size_t second = 0;
  Factor result;
};

/// The best next step, or none where one kernel over all the factors is estimated to be cheapest.
/// With `keep_sparse`, no intermediate of a sparse factor is dense, however full it is.
std::optional<Pairing> next_pairing(const std::vector<Factor>& factors, const Loops& output,
                                    const std::map<int, double>& extents, bool keep_sparse);

} // namespace spardial::detail
