// A reference for conversions. It lays entries out in each format with the standard library's
// sorts.
#pragma once

#include "storage/owned_tensor.hpp"

#include <spardial/format.hpp>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <tuple>
#include <vector>

namespace test {

using spardial::detail::ElementType;
using spardial::detail::TensorType;

using Extents = std::array<std::int64_t, 2>;

struct Entry {
  Extents at;
  double value;
};

using Entries = std::vector<Entry>;

enum class Kind : std::uint8_t { compressed, doubly_compressed, list, blocks };

struct MatrixFormat {
  Kind kind;
  int outer;
  std::array<int, 2> block{1, 1};
  /// The dimension that varies slowest within a block.
  int slow = 0;
  ElementType index = ElementType::i32;
  ElementType offset = ElementType::i32;

  [[nodiscard]] TensorType type(ElementType element) const {
    using namespace spardial::level;
    const int inner = 1 - outer;
    std::vector levels{dense(outer), compressed(inner)};
    if (kind == Kind::doubly_compressed) {
      levels[0] = compressed(outer);
    } else if (kind == Kind::list) {
      levels = {repeated(outer), singleton(inner)};
    } else if (kind == Kind::blocks) {
      levels = {dense(outer).blocks(block[outer]), compressed(inner).blocks(block[inner]),
                dense(slow).within(block[slow]), dense(1 - slow).within(block[1 - slow])};
    }
    return spardial::detail::make_tensor_type(element, levels, index, offset);
  }

  [[nodiscard]] std::string name() const {
    const std::array names{"csr", "dcsr", "coo", "bsr"};
    return std::string(names[static_cast<int>(kind)]) + (outer == 0 ? " " : " by columns ") +
           std::to_string(block[0]) + "x" + std::to_string(block[1]) + (slow == 0 ? " " : "' ") +
           std::string(name_of(index)) + " " + std::string(name_of(offset));
  }
};

inline Entries sorted_and_summed(Entries entries, int outer) {
  std::ranges::stable_sort(entries, [outer](const Entry& a, const Entry& b) {
    return a.at[outer] != b.at[outer] ? a.at[outer] < b.at[outer]
                                      : a.at[1 - outer] < b.at[1 - outer];
  });
  Entries summed;
  for (const Entry& entry : entries) {
    if (!summed.empty() && summed.back().at == entry.at) {
      summed.back().value += entry.value;
    } else {
      summed.push_back(entry);
    }
  }
  return summed;
}

enum class Arrangement : std::uint8_t {
  sorted,
  unsorted, ///< With its repeats, and in the order given as far as the format allows.
  windowed, ///< Unsorted. CSR and CSC also get gaps, and an origin that is not 0.
};

class StoredMatrix {
public:
  StoredMatrix(const MatrixFormat& format, ElementType element, Extents extents, Entries entries,
               Arrangement arrangement)
      : format_(format), type_(format.type(element)), entries_(std::move(entries)) {
    const int outer = format.outer;
    if (arrangement == Arrangement::sorted) {
      entries_ = sorted_and_summed(entries_, outer);
    } else if (format.kind != Kind::list) {
      std::ranges::stable_sort(entries_, {}, [outer](const Entry& e) { return e.at[outer]; });
    }
    const bool is_windowed = arrangement == Arrangement::windowed && type_.is_segmented();
    if (format.kind == Kind::blocks) {
      store_blocks(extents, arrangement == Arrangement::sorted);
    } else if (format.kind == Kind::compressed) {
      store_segments(extents, is_windowed);
    } else {
      store_lists();
    }
    stored_.head.size = std::ssize(entries_);
    stored_.head.layout = {.windowed = is_windowed,
                           .unordered = arrangement != Arrangement::sorted};
    stored_.head.values = encode(values_, element);
    stored_.axes[0] = {extents[0], 0, encode(root_, type_.offset), encode(outer_, type_.index)};
    stored_.axes[1] = {extents[1],
                       0,
                       encode(offsets_, type_.offset),
                       encode(inner_, type_.index),
                       encode(counts_, type_.offset),
                       is_windowed ? origin : 0};
  }
  StoredMatrix(const StoredMatrix&) = delete;
  StoredMatrix& operator=(const StoredMatrix&) = delete;

  [[nodiscard]] const TensorType& type() const { return type_; }
  [[nodiscard]] spardial::detail::Descriptor& descriptor() { return stored_.head; }

  /// All that is stored, including the zeros in blocks.
  [[nodiscard]] const Entries& entries() const { return entries_; }

  [[nodiscard]] bool has_arrays_of(const spardial::detail::Descriptor& other) const {
    const auto same = [](const void* a, const void* b, std::size_t count, ElementType type) {
      return count == 0 || std::memcmp(a, b, count * size_of(type)) == 0;
    };
    const auto& [first, second] = std::tie(stored_.axes[0], stored_.axes[1]);
    return other.size == stored_.head.size && other.axis(0).extent == first.extent &&
           other.axis(1).extent == second.extent &&
           same(first.offsets, other.axis(0).offsets, root_.size(), type_.offset) &&
           same(first.indices, other.axis(0).indices, outer_.size(), type_.index) &&
           same(second.offsets, other.axis(1).offsets, offsets_.size(), type_.offset) &&
           same(second.indices, other.axis(1).indices, inner_.size(), type_.index) &&
           same(stored_.head.values, other.values, values_.size(), type_.element);
  }

private:
  static constexpr std::int64_t origin = 5;

  template <class Number> void* encode(const std::vector<Number>& numbers, ElementType type) {
    if (numbers.empty()) {
      return nullptr;
    }
    void* const bytes = arrays_.emplace_back(numbers.size() * size_of(type)).data();
    spardial::detail::with_element_type(type, [&]<class T>(T) {
      std::ranges::transform(numbers, static_cast<T*>(bytes),
                             spardial::detail::convert_number<T, Number>);
    });
    return bytes;
  }

  void add(std::int64_t index, double value) {
    inner_.push_back(index);
    values_.push_back(value);
  }

  void store_segments(Extents extents, bool is_windowed) {
    const int outer = format_.outer;
    auto entry = entries_.begin();
    for (std::int64_t segment = 0; segment < extents[outer]; ++segment) {
      if (is_windowed && segment % 3 == 0) {
        add(0, 99);
      }
      offsets_.push_back(std::ssize(inner_));
      for (; entry != entries_.end() && entry->at[outer] == segment; ++entry) {
        add(entry->at[1 - outer] + (is_windowed ? origin : 0), entry->value);
      }
      counts_.push_back(std::ssize(inner_) - offsets_.back());
    }
    offsets_.push_back(std::ssize(inner_));
  }

  void store_lists() {
    const bool is_list = format_.kind == Kind::list;
    for (const Entry& entry : entries_) {
      if (is_list || outer_.empty() || outer_.back() != entry.at[format_.outer]) {
        outer_.push_back(entry.at[format_.outer]);
        offsets_.push_back(std::ssize(inner_));
      }
      add(entry.at[1 - format_.outer], entry.value);
    }
    offsets_.push_back(std::ssize(inner_));
    root_ = {0, std::ssize(outer_)};
    if (is_list) {
      root_ = offsets_ = {};
    }
  }

  // Unsorted blocks descend within each band.
  void store_blocks(Extents extents, bool is_sorted) {
    const auto [kind, outer, size, slow, index, offset] = format_;
    const int inner = 1 - outer;
    const int fast = 1 - slow;
    std::map<Extents, std::vector<double>> blocks;
    for (const auto& [at, value] : entries_) {
      auto& block =
          blocks[{at[outer] / size[outer], at[inner] / size[inner] * (is_sorted ? 1 : -1)}];
      block.resize(static_cast<std::size_t>(size[0]) * size[1]);
      block[(at[slow] % size[slow] * size[fast]) + (at[fast] % size[fast])] += value;
    }
    entries_.clear();
    offsets_.assign((extents[outer] / size[outer]) + 1, 0);
    for (const auto& [key, block] : blocks) {
      ++offsets_[key[0] + 1];
      inner_.push_back(std::abs(key[1]));
      for (int k = 0; k < std::ssize(block); ++k) {
        Extents at{};
        at[outer] = key[0] * size[outer];
        at[inner] = inner_.back() * size[inner];
        at[slow] += k / size[fast];
        at[fast] += k % size[fast];
        entries_.push_back({at, block[k]});
        values_.push_back(block[k]);
      }
    }
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  }

  MatrixFormat format_;
  TensorType type_;
  Entries entries_;
  std::vector<std::int64_t> root_, outer_, offsets_, counts_, inner_;
  std::vector<double> values_;
  std::vector<std::vector<std::byte>> arrays_;
  spardial::detail::RankedDescriptor<4> stored_;
};

class Random {
public:
  explicit Random(unsigned seed) : engine_(seed) {}

  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(engine_() % limit); }

  template <class T> T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  /// Small whole numbers keep every sum exact. A skew above 0 crowds the first rows.
  Entries entries(Extents extents, std::int64_t count, int skew = 0) {
    Entries made(extents[0] == 0 || extents[1] == 0 ? 0 : count);
    for (Entry& entry : made) {
      entry = {{below(extents[0]) >> below(skew + 1), below(extents[1])},
               static_cast<double>(below(5) - 2)};
    }
    return made;
  }

  MatrixFormat format(Kind kind) {
    using enum ElementType;
    MatrixFormat made{kind, static_cast<int>(below(2))};
    made.index = one_of({i32, u32, i64, u64});
    made.offset = one_of({i32, u32, i64, u64});
    if (kind == Kind::blocks) {
      made.block = {one_of({1, 2, 3, 4, 5, 6, 10}), one_of({1, 2, 3, 4, 5, 6, 10})};
      made.slow = static_cast<int>(below(2));
    }
    return made;
  }

private:
  std::mt19937_64 engine_;
};

} // namespace test
