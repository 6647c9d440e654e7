// The search for a stored zero, at about the speed of reading the values.
#include "storage/shares.hpp"
#include "storage/vector_clones.hpp"
#include "support/element_types.hpp"

#include <spardial/detail/foreign.hpp>

#include <algorithm>
#include <atomic>

namespace spardial::detail {
namespace {

// Reading a value takes about this share of the work of an SpMV's entry.
constexpr double work_per_scanned_value = 0.3;

// A value is `Parts` words. The sign of a floating-point zero is not among the `significant` bits.
template <class Word, int Parts>
bool has_zero_among(const Word* words, PositionRange range, Word significant) {
  Word found = 0;
#pragma GCC unroll 4
  for (std::int64_t at = range.begin; at < range.end; ++at) {
    found |= ((words[at * Parts] | words[(at * Parts) + Parts - 1]) & significant) == 0;
  }
  return found != 0;
}

// The search of a block ends at its first word that is not 0.
template <class Word>
bool has_zero_block(const Word* words, PositionRange blocks, std::int64_t length,
                    Word significant) {
  for (std::int64_t block = blocks.begin; block < blocks.end; ++block) {
    if (std::none_of(words + (block * length), words + ((block + 1) * length),
                     [&](Word word) { return (word & significant) != 0; })) {
      return true;
    }
  }
  return false;
}

template <class Word, int Parts = 1>
bool has_zero_value(const TensorType& type, const Descriptor& tensor) {
  const bool has_sign = !is_integer(type.element);
  const std::int64_t length =
      type.is_blocked() ? std::int64_t{type.level(0).block} * type.level(1).block : 1;
  const auto* words = static_cast<const Word*>(tensor.values);
  const auto significant = static_cast<Word>(static_cast<Word>(~Word{0}) >> (has_sign ? 1U : 0U));
  std::atomic<bool> is_found{false};
  for_each_share(tensor.size / length, work_per_scanned_value, [&](PositionRange own) {
    if (length > 1 ? has_zero_block(words, own, length * Parts, significant)
                   : call_vectorised<has_zero_among<Word, Parts>>(words, own, significant)) {
      is_found.store(true, std::memory_order_relaxed);
    }
  });
  return is_found;
}

} // namespace

bool stores_zero(const TensorType& type, const Descriptor& tensor) {
  const std::int64_t bytes = size_of(type.element);
  if (is_complex(type.element)) {
    return bytes == 8 ? has_zero_value<std::uint32_t, 2>(type, tensor)
                      : has_zero_value<std::uint64_t, 2>(type, tensor);
  }
  switch (bytes) {
  case 1:
    return has_zero_value<std::uint8_t>(type, tensor);
  case 2:
    return has_zero_value<std::uint16_t>(type, tensor);
  case 4:
    return has_zero_value<std::uint32_t>(type, tensor);
  default:
    return has_zero_value<std::uint64_t>(type, tensor);
  }
}

} // namespace spardial::detail
