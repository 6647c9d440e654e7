// Walking the stored entries of a tensor in any format.
#pragma once

#include <spardial/detail/descriptor.hpp>
#include <spardial/format.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>

namespace spardial {

/// A copy of a stored entry. Beyond matrices, its coordinates are an array.
template <class T, int Rank> struct Entry {
  std::array<std::int64_t, static_cast<std::size_t>(Rank)> coordinates;
  T value;
};

template <class T> struct Entry<T, 1> {
  std::int64_t index;
  T value;
};

template <class T> struct Entry<T, 2> {
  std::int64_t row;
  std::int64_t col;
  T value;
};

namespace detail {

template <class T, class F> class EntryIterator {
public:
  using value_type = Entry<T, F::rank>;
  using reference = value_type;
  using pointer = void;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::input_iterator_tag;
  using iterator_concept = std::forward_iterator_tag;

  /// The end.
  EntryIterator() = default;

  explicit EntryIterator(const RankedDescriptor<F::level_count>& tensor) : tensor_(tensor) {
    open<0>(0);
    is_done_ = tensor.head.size == 0 || !settle<0>();
  }

  value_type operator*() const {
    std::array<std::int64_t, F::rank> at{};
    [&]<std::size_t... level>(std::index_sequence<level...>) {
      ((at[F::levels[level].dimension] += coordinate<level>()), ...);
    }(std::make_index_sequence<F::levels.size()>{});
    std::int64_t place = F::is_sparse ? spans_[last].position : 0;
    for (std::size_t dimension = 0; !F::is_sparse && dimension < at.size(); ++dimension) {
      place += at[dimension] * tensor_.axes[dimension].stride;
    }
    const T value = static_cast<const T*>(tensor_.head.values)[place];
    if constexpr (F::rank == 1) {
      return {at[0], value};
    } else if constexpr (F::rank == 2) {
      return {at[0], at[1], value};
    } else {
      return {at, value};
    }
  }

  EntryIterator& operator++() {
    is_done_ = !advance<last>();
    return *this;
  }

  EntryIterator operator++(int) {
    EntryIterator old = *this;
    ++*this;
    return old;
  }

  friend bool operator==(const EntryIterator& a, const EntryIterator& b) {
    return a.is_done_ == b.is_done_ &&
           (a.is_done_ || a.spans_[last].position == b.spans_[last].position);
  }

private:
  static constexpr std::size_t last = F::levels.size() - 1;

  struct Span {
    std::int64_t begin = 0;
    std::int64_t position = 0;
    std::int64_t end = 0;
  };

  /// Starts on the entries of a level that lie below an entry of the one above.
  template <std::size_t level> void open(std::int64_t parent) {
    constexpr Level own = F::levels[level];
    std::int64_t begin = parent;
    std::int64_t count = 1;
    if constexpr (F::structure.has_offsets(level)) {
      using Offset = typename F::offset_type;
      const auto* offsets = static_cast<const Offset*>(tensor_.axes[level].offsets);
      const auto* counts = static_cast<const Offset*>(tensor_.axes[level].counts);
      begin = static_cast<std::int64_t>(offsets[parent]);
      count = static_cast<std::int64_t>(
          tensor_.head.layout.windowed ? counts[parent] : offsets[parent + 1] - offsets[parent]);
    } else if constexpr (own.kind == LevelKind::dense) {
      count = own.part == LevelPart::within ? own.block
                                            : tensor_.axes[own.dimension].extent / own.block;
      begin *= count;
    } else if constexpr (own.kind == LevelKind::two_of_four) {
      begin *= count = 2;
    } else if constexpr (level == 0) {
      count = tensor_.head.size;
    }
    spans_[level] = {begin, begin, begin + count};
  }

  /// Moves on to the first position of a level that has a value below it.
  template <std::size_t level> bool settle() {
    Span& span = spans_[level];
    if constexpr (level < last) {
      for (; span.position < span.end; ++span.position) {
        open<level + 1>(span.position);
        if (settle<level + 1>()) {
          break;
        }
      }
    }
    return span.position < span.end;
  }

  template <std::size_t level> bool advance() {
    ++spans_[level].position;
    if constexpr (level > 0) {
      return settle<level>() || advance<level - 1>();
    } else {
      return settle<level>();
    }
  }

  /// What a level adds to the coordinate of its dimension.
  template <std::size_t level> [[nodiscard]] std::int64_t coordinate() const {
    constexpr Level own = F::levels[level];
    std::int64_t here = spans_[level].position - spans_[level].begin;
    if constexpr (own.kind != LevelKind::dense) {
      const Axis& axis = tensor_.axes[level];
      const auto* indices = static_cast<const typename F::index_type*>(axis.indices);
      here = static_cast<std::int64_t>(indices[spans_[level].position]) - axis.origin;
    }
    return own.part == LevelPart::blocks ? here * own.block : here;
  }

  RankedDescriptor<F::level_count> tensor_{};
  std::array<Span, F::levels.size()> spans_{};
  bool is_done_ = true;
};

/// The entries of a tensor, which it holds if `Holder` is no reference.
template <class T, class F, class Holder> struct Entries {
  [[nodiscard]] auto begin() const { return EntryIterator<T, F>(tensor.descriptor()); }
  [[nodiscard]] auto end() const { return EntryIterator<T, F>(); }

  Holder tensor;
};

} // namespace detail
} // namespace spardial
