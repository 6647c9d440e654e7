// Operands with a shape and no data, which is all that planning reads.
#pragma once

#include "formats.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace spardial::cli {

struct IndexedStorage {
  std::string indices;
  Storage storage;
};

using Placeholder = detail::RankedDescriptor<detail::max_rank>;

/// One for each operand. An index of a sparse operand is long, and a multiple of its block sizes;
/// the others have the extent `width`.
std::vector<Placeholder> make_placeholders(std::span<const IndexedStorage> operands,
                                           std::int64_t width);

} // namespace spardial::cli
