// Random draws that are the same with every standard library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

namespace random_test {

template <class T> struct Weighted {
  T item;
  int weight;
};

class Random {
public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// SplitMix64, under which neighbouring seeds are unrelated.
  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9E37'79B9'7F4A'7C15U;
    mixed = (mixed ^ (mixed >> 30U)) * 0xBF58'476D'1CE4'E5B9U;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94D0'49BB'1331'11EBU;
    return mixed ^ (mixed >> 31U);
  }

  std::size_t below(std::size_t count) { return bits() % count; }

  /// Both ends are included.
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }

  bool percent(int chance) { return between(0, 99) < chance; }

  template <class T> T one_of(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

  template <class Items> auto one_of(const Items& items) { return items[below(std::size(items))]; }

  template <class T> T weighted(const std::vector<Weighted<T>>& choices) {
    int total = 0;
    for (const auto& choice : choices) {
      total += choice.weight;
    }
    auto chosen = choices.begin();
    for (int rest = between(0, total - 1); rest >= chosen->weight; ++chosen) {
      rest -= chosen->weight;
    }
    return chosen->item;
  }

  template <class Items> void shuffle(Items& items) {
    for (std::size_t count = items.size(); count > 1; --count) {
      std::swap(items[count - 1], items[below(count)]);
    }
  }

private:
  std::uint64_t state_;
};

} // namespace random_test
