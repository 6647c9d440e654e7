#include "tensor.hpp"

#include <spardial/detail/foreign.hpp>
#include <spardial/error.hpp>
#include <spardial/optimize.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

namespace spardial::python {
namespace {

// A blocked matrix's pattern is that of the CSR or CSC matrix with one entry for each block.
Type type_of_blocks(const Type& type) {
  const Block block = type.block();
  return {type.stored.level(0).dimension == 0 ? "csr" : "csc", type.stored.element,
          std::array{type.extents[0] / block[0], type.extents[1] / block[1]}, type.stored.index};
}

void place_values(const Type& type, void* values, std::int64_t count, detail::Descriptor& view) {
  view.values = values;
  view.size = count;
  view.begin = reinterpret_cast<std::uintptr_t>(values);
  view.end = view.begin + static_cast<std::uintptr_t>(count * dtype_of(type.stored.element).bytes);
}

void require_one_index_type(const Buffer& first, const Buffer& other) {
  if (first.element != other.element) {
    throw Unreadable(fmt::format("the arrays of the pattern are {} and {}, but need one type",
                                 dtype_of(first.element).name, dtype_of(other.element).name));
  }
}

int block_extent(std::int64_t extent) {
  if (extent > std::numeric_limits<int>::max()) {
    throw LimitError(fmt::format("a block's extent of {} outgrows 32 bits", extent));
  }
  return static_cast<int>(extent);
}

} // namespace

OwnedArrays::~OwnedArrays() { detail::recycle(type, ranked.head); }

Tensor Tensor::dense(const Buffer& elements) {
  const Type type("dense", elements.element, elements.shape());
  Ranked view;
  view.head.values = elements.data;
  for (int k = 0; k < elements.rank; ++k) {
    view.axes[k] = {elements.extents[k], elements.strides[k]};
  }
  if (elements.rank == 0) {
    place_values(type, elements.data, 1, view.head);
  } else {
    detail::complete_dense_view(type.stored, view.head);
  }
  return {type, view, nullptr, elements.owner, false};
}

Tensor Tensor::compressed(std::string_view format, Extents shape, const Buffer& offsets,
                          const Buffer& indices, const Buffer& values) {
  if (format == "dense" || format == "coo") {
    throw std::invalid_argument(fmt::format("the format {} has no offsets", format));
  }
  require_one_index_type(offsets, indices);
  const bool has_blocks = format.starts_with('b');
  const detail::Array starts = offsets.flat("offsets");
  detail::Array stored = indices.flat("indices");
  detail::Array entries = values.flat("values", has_blocks ? 3 : 1);
  const Block block = has_blocks
                          ? Block{block_extent(values.extents[1]), block_extent(values.extents[2])}
                          : Block{1, 1};
  const Type type(format, values.element, shape, indices.element, block);
  const Type blocks = type.stored.is_blocked() ? type_of_blocks(type) : type;

  // SciPy lets the arrays have room to spare after the last entry.
  entries.size = values.extents[0];
  if (const std::int64_t last = starts.size - 1; last >= 0) {
    const std::int64_t count = offset_at(starts, last);
    if (count >= 0 && count <= std::min(stored.size, entries.size)) {
      stored.size = entries.size = count;
    }
  }
  Ranked view;
  detail::make_compressed_view(blocks.stored, blocks.extents[0], blocks.extents[1], starts, stored,
                               entries, false, view.head);
  view.axes[0].extent = shape[0];
  view.axes[1].extent = shape[1];
  place_values(type, values.data, view.head.size * block[0] * block[1], view.head);
  return {type, view, std::make_shared<std::pair<Owner, Owner>>(offsets.owner, indices.owner),
          values.owner, false};
}

Tensor Tensor::coordinates(Extents shape, std::span<const Buffer> lists, const Buffer& values) {
  if (lists.size() != shape.size() || lists.empty()) {
    throw StructureError(fmt::format("coo_view: there are {} lists of indices for {} dimensions",
                                     lists.size(), shape.size()));
  }
  const Type type("coo", values.element, shape, lists[0].element);
  std::array<detail::Array, detail::max_rank> arrays;
  auto owners = std::make_shared<std::array<Owner, detail::max_rank>>();
  for (std::size_t k = 0; k < lists.size(); ++k) {
    require_one_index_type(lists[0], lists[k]);
    arrays[k] = lists[k].flat("indices");
    (*owners)[k] = lists[k].owner;
  }
  Ranked view;
  detail::make_list_view(type.stored, shape, std::span(arrays).first(lists.size()),
                         values.flat("values"), false, view.head);
  return {type, view, std::move(owners), values.owner, false};
}

Tensor Tensor::incidence(Extents shape, const Buffer& offsets, const Buffer& first,
                         const Buffer& second) {
  require_one_index_type(offsets, first);
  require_one_index_type(offsets, second);
  const Type type("incidence", first.element, shape, first.element);
  const detail::Array starts = offsets.flat("offsets");
  const std::int64_t count = first.flat("indices").size;
  if (starts.size != shape[0] + 1 || offset_at(starts, shape[0]) != count ||
      second.flat("indices").size != count) {
    throw StructureError("incidence: the sizes of the arrays do not agree");
  }
  Ranked view;
  view.axes = {{{.extent = shape[0]},
                {.extent = shape[1], .offsets = offsets.data, .indices = first.data},
                {.extent = shape[2], .indices = second.data}}};
  place_values(type, first.data, count, view.head);
  return {type, view, std::make_shared<std::pair<Owner, Owner>>(offsets.owner, second.owner),
          first.owner, false};
}

Tensor Tensor::text(std::string_view characters) {
  auto held = std::make_shared<std::string>(characters);
  const Type type("dense", detail::element_type_of<char>(), {});
  Ranked view;
  place_values(type, held->data(), std::ssize(*held), view.head);
  return {type, view, nullptr, std::move(held), false};
}

Tensor Tensor::range(std::int64_t start, std::int64_t extent) {
  if (extent < 0) {
    throw ShapeError(fmt::format("range: the extent {} is negative", extent));
  }
  auto first = std::make_shared<std::int64_t>(start);
  Tensor number = dense({.data = first.get(), .element = ElementType::i64, .owner = first});
  number.ranked_.axes[0].extent = extent;
  return number;
}

Tensor Tensor::result(const std::shared_ptr<OwnedArrays>& arrays) {
  std::array<std::int64_t, detail::max_rank> extents{};
  std::ranges::transform(arrays->ranked.axes, extents.begin(), &detail::Axis::extent);
  return {Type(arrays->type, Extents(extents).first(arrays->type.rank)), arrays->ranked, arrays,
          arrays, true};
}

void Tensor::check_contents(bool skips_order) {
  if (type_.stored.is_blocked()) {
    const Type blocks = type_of_blocks(type_);
    Ranked pattern = ranked_;
    pattern.axes[0].extent = blocks.extents[0];
    pattern.axes[1].extent = blocks.extents[1];
    pattern.head.size = detail::level_size(type_.stored, ranked_.head, 1);
    detail::check_contents(blocks.stored, pattern.head, skips_order);
    ranked_.head.layout = pattern.head.layout;
  } else if (type_.stored.is_sparse() && !packed_) {
    detail::check_contents(type_.stored, ranked_.head, skips_order);
  }
}

void Tensor::defer_check(std::int64_t& verdict) {
  if (type_.stored.is_segmented() && !packed_) {
    detail::defer_check(type_.stored, ranked_.head, verdict);
  } else {
    check_contents(true);
  }
}

Tensor Tensor::restrided(std::span<const int> axes) const {
  Buffer view = value_buffer();
  view.rank = static_cast<int>(axes.size());
  for (int k = 0; k < view.rank; ++k) {
    view.extents[k] = axes[k] < 0 ? 1 : ranked_.axes[axes[k]].extent;
    view.strides[k] = axes[k] < 0 ? 1 : ranked_.axes[axes[k]].stride;
  }
  Tensor other = dense(view);
  other.writable_ = writable_;
  return other;
}

Tensor Tensor::with_values(const Buffer& values) const {
  Tensor other = unpacked();
  const Buffer old = other.value_buffer();
  if (!type_.stored.is_sparse() || !std::ranges::equal(values.shape(), old.shape())) {
    throw StructureError(fmt::format("with_values: the new values have shape ({}), but the tensor "
                                     "is {} and its values have ({})",
                                     fmt::join(values.shape(), ", "), type_.format(),
                                     fmt::join(old.shape(), ", ")));
  }
  other.type_.stored.element = values.element;
  place_values(other.type_, values.data, values.flat("values", old.rank).size, other.ranked_.head);
  other.values_ = values.owner;
  other.writable_ = false;
  return other;
}

Tensor Tensor::packed(std::int64_t dense_width) const {
  if (type_.format() != "csr" || descriptor().layout != detail::Layout{}) {
    throw StructureError("optimize: the matrix must be plain CSR with sorted, unique indices");
  }
  Tensor other(type_, {}, nullptr, nullptr, false);
  other.packed_ = detail::pack_matrix(type_.stored, unpacked().ranked_.head, {dense_width});
  return other;
}

Tensor Tensor::unpacked() const {
  if (!packed_) {
    return *this;
  }
  const detail::RankedDescriptor<2>& csr = detail::unpacked_matrix(packed_->head);
  return {type_, {csr.head, {csr.axes[0], csr.axes[1]}}, packed_, packed_, false};
}

Buffer Tensor::value_buffer() const {
  Buffer buffer{ranked_.head.values, type_.stored.element, 1, {ranked_.head.size}, {1}, values_};
  if (type_.stored.is_blocked()) {
    const auto [rows, cols] = type_.block();
    buffer.rank = 3;
    buffer.extents = {ranked_.head.size / rows / cols, rows, cols};
    buffer.strides = {std::int64_t{rows} * cols, cols, 1};
  } else if (!type_.stored.is_sparse()) {
    buffer.rank = type_.stored.rank;
    buffer.extents = type_.extents;
    std::ranges::transform(ranked_.axes, buffer.strides.begin(), &detail::Axis::stride);
  }
  return buffer;
}

nanobind::object Tensor::values() const {
  return to_numpy(packed_ ? unpacked().value_buffer() : value_buffer(), writable_);
}

nanobind::tuple Tensor::arrays() const {
  const Tensor whole = unpacked();
  const detail::TensorType& stored = type_.stored;
  nanobind::list arrays;
  const auto append = [&](const void* data, std::int64_t size) {
    // Only a result's own pattern is the caller's to change.
    arrays.append(to_numpy({const_cast<void*>(data), stored.index, 1, {size}, {1}, whole.pattern_},
                           writable_ && pattern_ == values_));
  };
  for (int level = 0; level < stored.level_count; ++level) {
    const detail::Axis& axis = whole.ranked_.axes[level];
    if (stored.has_offsets(level)) {
      append(axis.offsets, detail::level_size(stored, whole.ranked_.head, level - 1) + 1);
    }
    if (stored.level(level).kind != LevelKind::dense) {
      append(axis.indices, detail::level_size(stored, whole.ranked_.head, level));
    }
  }
  arrays.append(whole.values());
  return nanobind::tuple(arrays);
}

} // namespace spardial::python
