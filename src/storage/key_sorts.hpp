// Sorts of integer keys that have no comparison to mispredict. Keys are not negative.
#pragma once

#include "storage/shares.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>

namespace spardial::detail {

/// Up to this many keys, ranking beats a radix sort.
inline constexpr int max_ranked_keys = 192;

/// How many items past the end rank_keys() may read and write.
inline constexpr int rank_padding = 32;

/// Compares `Vectors` vectors of keys, from the position `first`, with all keys.
template <int VectorBytes, int Vectors, class Key>
void rank_vectors(const Key* keys, int count, int first, Key base, Key* ranks) {
  using Vector [[gnu::vector_size(VectorBytes)]] = Key;
  constexpr std::int64_t lanes = VectorBytes / sizeof(Key);
  // An attribute is lost in a template argument, so these are plain arrays.
  Vector own[Vectors];
  Vector smaller[Vectors];
  for (int v = 0; v < Vectors; ++v) {
    std::memcpy(&own[v], keys + first + (v * lanes), VectorBytes);
    smaller[v] = Vector{} + base;
  }
  for (int other = 0; other < count; ++other) {
    for (int v = 0; v < Vectors; ++v) {
      smaller[v] -= own[v] > keys[other];
    }
  }
  for (int v = 0; v < Vectors; ++v) {
    std::memcpy(ranks + first + (v * lanes), &smaller[v], VectorBytes);
  }
}

/// Writes for each key `base` plus the number of smaller keys. It takes quadratic time.
template <int VectorBytes, class Key>
void rank_keys(const Key* keys, int count, Key base, Key* ranks) {
  constexpr int lanes = VectorBytes / sizeof(Key);
  int first = 0;
  for (; first + (2 * lanes) < count; first += 4 * lanes) {
    rank_vectors<VectorBytes, 4>(keys, count, first, base, ranks);
  }
  if (first < count) {
    rank_vectors<VectorBytes, 2>(keys, count, first, base, ranks);
  }
}

/// A key, and the position that it had before sorting.
template <class Key> struct KeyedPosition {
  Key key;
  Key position;
};

inline constexpr int max_digit_bits = 11;
inline constexpr std::int64_t max_digits = std::int64_t{1} << max_digit_bits;

/// A stable radix sort of keys in [low, high]. `counters` has room for `max_digits` for each task.
/// Returns `items` or `spare`, whichever holds the result.
template <class Key>
KeyedPosition<Key>* radix_sort(KeyedPosition<Key>* items, KeyedPosition<Key>* spare,
                               std::int64_t count, Key low, Key high, Key* counters, int tasks) {
  const auto width = [](std::uint64_t number) { return static_cast<int>(std::bit_width(number)); };
  // Many more digits than keys would cost more than another pass.
  const int widest = std::clamp(width(count), 1, max_digit_bits);
  const int bits = width(high - low);
  const int passes = (bits + widest - 1) / widest;
  for (int pass = 0; pass < passes; ++pass) {
    const int digit_bits = (bits + passes - 1) / passes;
    const std::int64_t digits = std::int64_t{1} << digit_bits;
    const auto digit_of = [low, digits, shift = pass * digit_bits](Key key) {
      return ((key - low) >> shift) & (digits - 1);
    };
    run_tasks(tasks, [&](int task) {
      Key* const counts = counters + (task * max_digits);
      std::fill_n(counts, digits, 0);
      const auto [begin, end] = share_of(count, task, tasks);
      std::for_each(items + begin, items + end,
                    [counts, digit_of](KeyedPosition<Key> item) { ++counts[digit_of(item.key)]; });
    });
    if (tasks == 1) {
      std::exclusive_scan(counters, counters + digits, counters, Key{0});
    } else {
      Key start = 0;
      for (std::int64_t digit = 0; digit < digits; ++digit) {
        for (int task = 0; task < tasks; ++task) {
          start += std::exchange(counters[(task * max_digits) + digit], start);
        }
      }
    }
    run_tasks(tasks, [&](int task) {
      Key* const next = counters + (task * max_digits);
      const auto [begin, end] = share_of(count, task, tasks);
      std::for_each(items + begin, items + end, [next, spare, digit_of](KeyedPosition<Key> item) {
        spare[next[digit_of(item.key)]++] = item;
      });
    });
    std::swap(items, spare);
  }
  return items;
}

} // namespace spardial::detail
