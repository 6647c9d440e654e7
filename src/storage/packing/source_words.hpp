// A matrix's values as their bits, which is all that packing moves and compares.
#pragma once

#include "storage/packing/array.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace spardial::detail {

template <class Word> class SourceWords {
public:
  explicit SourceWords(const void* values) : values_(static_cast<const std::byte*>(values)) {}

  [[nodiscard]] const std::byte* address_of(std::int64_t entry) const {
    return values_ + (entry * std::int64_t{sizeof(Word)});
  }

  /// The values from this entry on.
  [[nodiscard]] SourceWords from(std::int64_t entry) const {
    return SourceWords(address_of(entry));
  }

  Word operator[](std::int64_t entry) const {
    Word word;
    std::memcpy(&word, address_of(entry), sizeof(Word));
    return word;
  }

  /// Whether so many values from `entry` on equal those from `other` on.
  [[nodiscard]] bool repeats(std::int64_t entry, std::int64_t other, std::int64_t count) const {
    return count == 0 ||
           std::memcmp(address_of(entry), address_of(other), count * sizeof(Word)) == 0;
  }

private:
  const std::byte* values_;
};

/// Calls `use` with the values as SourceWords of their size, which is 1, 2, 4 or 8 bytes.
template <class Use> auto with_words(const void* values, std::int64_t bytes, const Use& use) {
  switch (bytes) {
  case 1:
    return use(SourceWords<std::uint8_t>(values));
  case 2:
    return use(SourceWords<std::uint16_t>(values));
  case 4:
    return use(SourceWords<std::uint32_t>(values));
  default:
    return use(SourceWords<std::uint64_t>(values));
  }
}

template <class Word> Word* allocate_words(SizedArray<std::byte>& array, std::int64_t count) {
  array = SizedArray<std::byte>(checked_product(count, sizeof(Word)));
  return reinterpret_cast<Word*>(array.data());
}

} // namespace spardial::detail
