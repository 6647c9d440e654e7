// Views of Eigen's sparse matrices and of their blocks.
#pragma once

#include <spardial/detail/eigen_segments.hpp>
#include <spardial/error.hpp>
#include <spardial/view.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace spardial::detail {

/// Where a block's part of each segment starts, and how many entries it has.
template <class Index> struct Windows {
  std::vector<Index> offsets;
  std::vector<Index> counts;
  bool unordered = false;
};

/// A view of a block of a sparse matrix. It shares the block's windows with the views that are made
/// from it, but cannot with an Eigen::Map, so as_eigen needs to tell it apart.
template <class T, class F> class BlockView : public TensorView<T, F> {
public:
  using TensorView<T, F>::TensorView;

  BlockView(const BlockView&) = default;
  ~BlockView() = default;

  template <Operand E> BlockView& operator=(const E& expression) {
    this->assign(expression);
    return *this;
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp): assign() allows overlap.
  BlockView& operator=(const BlockView& other) && {
    this->assign(other);
    return *this;
  }

  BlockView& operator=(const BlockView&) & = delete; // To copy values, write a.assign(b).
};

/// The descriptor of segments whose offsets and counts delimit just the indices shown.
template <class F, class T, class Index>
RankedDescriptor<2> describe(const Segments<T, Index>& segments, bool unordered) {
  // Unsigned, since the offsets and counts of a Map are yet to be checked.
  const auto first = static_cast<std::uintptr_t>(segments.offsets[0]);
  const auto last = static_cast<std::uintptr_t>(segments.offsets[segments.segment_count]);
  std::uintptr_t entries = last - first;
  if (segments.counts != nullptr) {
    entries = 0;
    for (std::int64_t segment = 0; segment < segments.segment_count; ++segment) {
      entries += static_cast<std::uintptr_t>(segments.counts[segment]);
    }
  }

  RankedDescriptor<2> descriptor;
  descriptor.head.values = const_cast<T*>(segments.values);
  descriptor.head.size = static_cast<std::int64_t>(entries);
  descriptor.head.begin = reinterpret_cast<std::uintptr_t>(segments.values) + (first * sizeof(T));
  descriptor.head.end = reinterpret_cast<std::uintptr_t>(segments.values) + (last * sizeof(T));
  descriptor.head.layout.windowed = segments.counts != nullptr;
  descriptor.head.layout.unordered = unordered;
  descriptor.axes[F::levels[0].dimension].extent = segments.segment_count;
  descriptor.axes[F::levels[1].dimension].extent = segments.width;
  descriptor.axes[1].offsets = segments.offsets;
  descriptor.axes[1].indices = segments.indices;
  descriptor.axes[1].counts = segments.counts;
  descriptor.axes[1].origin = segments.origin;
  return descriptor;
}

/// Finds the indices shown in each segment: by bisection if they are known to be sorted.
template <class T, class Index>
Windows<Index> find_windows(const Segments<T, Index>& segments, bool unordered,
                            const char* segment_name) {
  const std::int64_t low = segments.origin;
  const std::int64_t high = segments.origin + segments.width;
  const auto is_shown = [&](Index index) { return low <= index && index < high; };

  Windows<Index> windows;
  windows.offsets.reserve(static_cast<std::size_t>(segments.segment_count) + 1);
  windows.counts.reserve(static_cast<std::size_t>(segments.segment_count));
  for (std::int64_t segment = 0; segment < segments.segment_count; ++segment) {
    const Index* const begin = segments.indices + segments.offsets[segment];
    const Index* const end = segments.indices + segments.end_of(segment);
    const Index* const first =
        unordered ? std::find_if(begin, end, is_shown) : std::lower_bound(begin, end, low);
    const Index* const last =
        unordered ? std::find_if_not(first, end, is_shown) : std::lower_bound(first, end, high);
    if (unordered) {
      if (std::any_of(last, end, is_shown)) {
        throw StructureError(std::string("view: ") + segment_name + " " + std::to_string(segment) +
                             " of the block is unsorted, and its entries lie among others; sort "
                             "the matrix's indices first");
      }
      windows.unordered |= std::adjacent_find(first, last, std::greater_equal<>()) != last;
    }
    windows.offsets.push_back(static_cast<Index>(first - segments.indices));
    windows.counts.push_back(static_cast<Index>(last - first));
  }
  windows.offsets.push_back(segments.offsets[segments.segment_count]);
  return windows;
}

template <class T, class E> auto view_of_sparse(const E& matrix, bool promised_sorted) {
  using Storage = SparseStorage<E>;
  using Index = typename E::StorageIndex;
  using F = std::conditional_t<Storage::by_rows, Csr<Index>, Csc<Index>>;

  auto segments = segments_of(matrix);
  // Eigen keeps its indices in range, but some of its operations leave them unsorted.
  bool unordered = !promised_sorted;
  if (Storage::is_foreign && !promised_sorted) {
    auto uncut = segments;
    uncut.origin = 0;
    uncut.width = uncut.full_width;
    RankedDescriptor<2> checked = describe<F>(uncut, false);
    check_compressed_view("view", tensor_type<T, F>, checked.head);
    unordered = checked.head.layout.unordered;
  }

  if constexpr (Storage::cuts_segments) {
    std::shared_ptr<const Windows<Index>> windows;
    if (segments.width == segments.full_width || segments.segment_count == 0) {
      segments.origin = 0;
    } else {
      windows = std::make_shared<Windows<Index>>(
          find_windows(segments, unordered, Storage::by_rows ? "row" : "column"));
      segments.offsets = windows->offsets.data();
      segments.counts = windows->counts.data();
      unordered = windows->unordered;
    }
    return BlockView<T, F>(describe<F>(segments, unordered), std::move(windows));
  } else {
    return TensorView<T, F>(describe<F>(segments, unordered));
  }
}

} // namespace spardial::detail
