#include "tensor.hpp"

#include "data_generator.hpp"

#include <algorithm>
#include <cstdlib>

namespace random_test {
namespace {

using spardial::detail::Array;

// Far outside any extent, so that following it does not go unseen.
constexpr Real poison_index = 1 << 30;

struct Entry {
  Point point;
  Complex value;
};

// Takes a part off a value to be stored as a repeat, if the value has one to give.
Cell split_off(Random& random, ElementType type, bool may_cancel, Complex& value) {
  const Number whole = exactly(value);
  if (type == ElementType::boolean || !is_finite(whole)) {
    return whole;
  }
  if (!may_cancel && std::abs(value.real()) < 2) {
    return std::nullopt;
  }
  const Real sign = value.real() < 0 ? -1 : 1;
  const Number part = convert(exactly(may_cancel ? random.between(-2, 2) : sign), type);
  const Complex rest = convert(exactly(value - part.value), type).value;
  // The parts must not wrap or be rounded, and extreme values would vanish beside a small part.
  if (rest + part.value != value || (!is_integer(type) && std::abs(value) > 0x1p20L)) {
    return std::nullopt;
  }
  value = rest;
  return part;
}

std::vector<Entry> entries_of(const Operand& operand, ElementType type, Random& random,
                              bool may_cancel) {
  const bool unordered = operand.placement.unordered;
  const int repeats = unordered ? random.one_of({0, 30, 30}) : 0;
  std::vector<Entry> entries;
  for_each_entry(operand.values, [&](const Point& point, const Number& number) {
    Complex value = number.value;
    if (const Cell part =
            random.percent(repeats) ? split_off(random, type, may_cancel, value) : Cell()) {
      entries.push_back({point, part->value});
    }
    entries.push_back({point, value});
  });
  if (unordered && random.percent(80)) {
    random.shuffle(entries);
  }
  return entries;
}

Real whole(auto integer) { return static_cast<Real>(integer); }

} // namespace

Tensor::Tensor(const TensorType& type, const Operand& operand, Random& random,
               const BuildOptions& options)
    : type_(type), is_view_(operand.placement.is_view) {
  if (!is_view_) {
    build_owned(operand.values);
  } else if (type.rank == 0) {
    descriptor_.head.values =
        const_cast<void*>(keep(type.element, {poison_for(type.element)}).data);
  } else if (!type.is_sparse()) {
    build_dense_view(operand, random, options);
  } else if (type.is_list()) {
    build_list_view(operand, random, options);
  } else {
    build_compressed_view(operand, random, options);
  }
}

Tensor::~Tensor() {
  if (!is_view_) {
    release(type_, descriptor_.head);
  }
}

std::span<std::byte> Tensor::value_memory() {
  if (is_view_) {
    return arrays_.back();
  }
  return {static_cast<std::byte*>(descriptor_.head.values),
          descriptor_.head.size * bytes_of(type_.element)};
}

Array Tensor::keep(ElementType type, const List& list) {
  Bytes& bytes = arrays_.emplace_back(list.size() * bytes_of(type));
  for (std::size_t position = 0; position < list.size(); ++position) {
    store(type, &bytes[position * bytes_of(type)], list[position]);
  }
  return {bytes.data(), std::ssize(list), type};
}

Array Tensor::keep_values(List list, Random& random, const BuildOptions& options) {
  const std::size_t size = list.size();
  const std::size_t bytes = bytes_of(type_.element);
  list.resize(size + options.room, poison_for(type_.element));
  Array array = keep(type_.element, list);
  array.size = static_cast<std::int64_t>(size);
  const std::size_t capacity = options.host.size() / bytes;
  if (size > 0 && size <= capacity) {
    const std::size_t shift = random.below(std::min(capacity - size, options.max_shift) + 1);
    std::byte* place = &options.host[shift * bytes];
    std::ranges::copy(arrays_.back(), place);
    arrays_.pop_back();
    array.data = place;
  }
  return array;
}

void Tensor::build_owned(const Values& values) {
  if (std::ranges::all_of(values.extents, [](std::int64_t extent) { return extent == 0; })) {
    // As Tensor's default constructor leaves it: with no arrays at all.
    if (!type_.is_sparse()) {
      const int last = type_.level(type_.rank - 1).dimension;
      descriptor_.head.layout.unit_dimension = static_cast<std::int8_t>(last);
      descriptor_.axes[last].stride = 1;
    }
    for (int level = 0; level < type_.level_count; ++level) {
      descriptor_.axes[level].offsets =
          type_.has_offsets(level) ? &spardial::detail::no_offsets : nullptr;
    }
    return;
  }
  std::vector<List> lists(type_.rank);
  List numbers;
  for_each_entry(values, [&](const Point& point, const Number& number) {
    for (std::size_t k = 0; k < point.size(); ++k) {
      lists[k].emplace_back(whole(point[k]));
    }
    numbers.push_back(number.value);
  });
  std::vector<Array> coordinates(lists.size());
  std::ranges::transform(lists, coordinates.begin(),
                         [&](const List& list) { return keep(ElementType::i64, list); });
  make_from_entries(type_, values.extents, coordinates, keep(type_.element, numbers),
                    descriptor_.head);
  arrays_.clear();
}

void Tensor::build_dense_view(const Operand& operand, Random& random, const BuildOptions& options) {
  const Placement& placement = operand.placement;
  const Point& extents = operand.values.extents;
  const std::size_t inner = placement.column_major ? 0 : extents.size() - 1;
  const std::int64_t line =
      (std::max(std::abs(placement.step), 1) * extents[inner]) + placement.padding;
  std::int64_t first = placement.padding;
  std::int64_t size = 1 + (2 * first);
  for (std::size_t k = 0; k < extents.size(); ++k) {
    spardial::detail::Axis& axis = descriptor_.axes[k];
    axis.extent = extents[k];
    axis.stride = k == inner ? placement.step : placement.line_step * line;
    const std::int64_t reach = std::max<std::int64_t>(axis.extent - 1, 0) * axis.stride;
    first -= std::min<std::int64_t>(reach, 0);
    size += std::abs(reach);
  }
  List list(size, poison_for(type_.element));
  for_each_entry(operand.values, [&](const Point& point, const Number& number) {
    std::int64_t position = first;
    for (std::size_t k = 0; k < point.size(); ++k) {
      position += point[k] * descriptor_.axes[k].stride;
    }
    list[position] = number.value;
  });
  auto* memory =
      static_cast<std::byte*>(const_cast<void*>(keep_values(list, random, options).data));
  descriptor_.head.values = memory + (first * bytes_of(type_.element));
  complete_dense_view(type_, descriptor_.head);
}

void Tensor::build_list_view(const Operand& operand, Random& random, const BuildOptions& options) {
  List rows;
  List columns;
  List values;
  for (const Entry& entry : entries_of(operand, type_.element, random, options.may_cancel)) {
    rows.emplace_back(whole(entry.point[0]));
    columns.emplace_back(whole(entry.point[1]));
    values.push_back(entry.value);
  }
  const std::array coordinates{keep(type_.index, rows), keep(type_.index, columns)};
  make_list_view(type_, operand.values.extents, coordinates, keep_values(values, random, options),
                 true, descriptor_.head);
}

void Tensor::build_compressed_view(const Operand& operand, Random& random,
                                   const BuildOptions& options) {
  const Placement& placement = operand.placement;
  const Point& extents = operand.values.extents;
  const int outer = type_.level(0).dimension;
  const std::int64_t origin = placement.windowed ? random.one_of({0, 1, 5}) : 0;
  std::vector<Entry> entries = entries_of(operand, type_.element, random, options.may_cancel);
  std::ranges::stable_sort(entries, {}, [outer](const Entry& entry) { return entry.point[outer]; });
  auto next = entries.begin();
  List offsets;
  List counts;
  List indices;
  List values;
  const auto skip = [&](int gap) {
    indices.insert(indices.end(), gap, poison_index);
    values.insert(values.end(), gap, poison_for(type_.element));
    offsets.emplace_back(whole(values.size()));
  };
  skip(placement.padding);
  for (std::int64_t segment = 0; segment < extents[outer]; ++segment) {
    for (; next != entries.end() && next->point[outer] == segment; ++next) {
      indices.emplace_back(whole(next->point[1 - outer] + origin));
      values.push_back(next->value);
    }
    counts.push_back(whole(values.size()) - offsets.back());
    skip(placement.windowed ? random.between(0, 2) : 0);
  }
  // Eigen's views have counts wherever they are windowed, even without segments.
  counts.emplace_back(poison_index);

  const Array offset_array = keep(type_.offset, offsets);
  const Array count_array = keep(type_.offset, counts);
  const Array index_array = keep(type_.index, indices);
  const Array value_array = keep_values(values, random, options);
  Descriptor& view = descriptor_.head;
  if (!placement.windowed && placement.padding == 0) {
    make_compressed_view(type_, extents[0], extents[1], offset_array, index_array, value_array,
                         true, view);
    return;
  }
  const auto start = reinterpret_cast<std::uintptr_t>(value_array.data);
  view.values = const_cast<void*>(value_array.data);
  view.size = std::ssize(entries);
  view.begin = start + (placement.padding * bytes_of(type_.element));
  view.end = start + (values.size() * bytes_of(type_.element));
  view.layout.windowed = placement.windowed;
  descriptor_.axes[0].extent = extents[0];
  descriptor_.axes[1] = {.extent = extents[1],
                         .offsets = offset_array.data,
                         .indices = index_array.data,
                         .counts = placement.windowed ? count_array.data : nullptr,
                         .origin = origin};
  check_compressed_view("view", type_, view);
}

} // namespace random_test
