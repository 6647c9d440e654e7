#include "placeholders.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <limits>
#include <map>
#include <numeric>

namespace spardial::cli {
namespace {

constexpr std::int64_t long_extent = 4096;
constexpr std::int64_t entries_per_row = 16;

// The runtime refuses an operand whose format and indices differ in rank.
bool ranks_agree(const IndexedStorage& operand) {
  return std::ssize(operand.indices) == operand.storage.type.rank;
}

/// For each index of a sparse operand, the least number that all of its blocks divide.
std::map<char, std::int64_t> common_blocks(std::span<const IndexedStorage> operands) {
  std::map<char, std::int64_t> blocks;
  for (const IndexedStorage& operand : operands) {
    const detail::TensorType& type = operand.storage.type;
    if (!type.is_sparse() || !ranks_agree(operand)) {
      continue;
    }
    for (int position = 0; position < type.level_count; ++position) {
      const char index = operand.indices[type.level(position).dimension];
      std::int64_t& block = blocks.try_emplace(index, 1).first->second;
      block = std::lcm(block, type.level(position).block);
      if (block > std::numeric_limits<std::int32_t>::max()) {
        throw LimitError(fmt::format("the blocks of index '{}' share no extent below 2^31", index));
      }
    }
  }
  return blocks;
}

} // namespace

std::vector<Placeholder> make_placeholders(std::span<const IndexedStorage> operands,
                                           std::int64_t width) {
  const std::map<char, std::int64_t> blocks = common_blocks(operands);
  const auto extent_of = [&](char index) {
    const auto block = blocks.find(index);
    return block == blocks.end()
               ? width
               : (long_extent + block->second - 1) / block->second * block->second;
  };
  std::vector<Placeholder> placeholders;
  for (const IndexedStorage& operand : operands) {
    const detail::TensorType& type = operand.storage.type;
    Placeholder& fallback = placeholders.emplace_back();
    fallback.head.layout = operand.storage.layout;
    if (type.is_sparse()) {
      fallback.head.size = entries_per_row * (type.rank == 1 ? 1 : long_extent);
    }
    for (int dimension = 0; ranks_agree(operand) && dimension < type.rank; ++dimension) {
      fallback.axes[dimension].extent = extent_of(operand.indices[dimension]);
    }
  }
  return placeholders;
}

} // namespace spardial::cli
