#include "type.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <stdexcept>

namespace spardial::python {
namespace {

using Kind = nanobind::dlpack::dtype_code;

constexpr Dtype entry(std::string_view name, Kind kind, int bytes) {
  return {name, static_cast<std::uint8_t>(kind), bytes};
}

// The entries are in the order of ElementType.
constexpr std::array dtypes{
    entry("bool", Kind::Bool, 1),          entry("int8", Kind::Int, 1),
    entry("uint8", Kind::UInt, 1),         entry("int16", Kind::Int, 2),
    entry("uint16", Kind::UInt, 2),        entry("int32", Kind::Int, 4),
    entry("uint32", Kind::UInt, 4),        entry("int64", Kind::Int, 8),
    entry("uint64", Kind::UInt, 8),        entry("float16", Kind::Float, 2),
    entry("bfloat16", Kind::Bfloat, 2),    entry("float32", Kind::Float, 4),
    entry("float64", Kind::Float, 8),      entry("complex64", Kind::Complex, 8),
    entry("complex128", Kind::Complex, 16)};

[[noreturn]] void refuse_dtype(std::string_view which) {
  throw nanobind::type_error(fmt::format("{} is not supported; use bool, an integer, float16, "
                                         "bfloat16, float32, float64, complex64 or complex128",
                                         which)
                                 .c_str());
}

using LevelList = std::array<Level, detail::max_rank>;

// Returns the number of levels.
int write_levels(std::string_view format, int rank, Block block, LevelList& levels) {
  if (format == "dense" || (format == "coo" && rank > 0)) {
    for (int k = 0; k < rank; ++k) {
      levels[k] = format == "dense" ? level::dense(k)
                  : rank == 1       ? level::compressed(k)
                  : k == 0          ? level::repeated(k)
                                    : level::singleton(k);
    }
    return rank;
  }
  if (format == "incidence" && rank == 3) {
    levels = {level::dense(0), level::repeated(1), level::singleton(2)};
    return rank;
  }
  if (format != "csr" && format != "csc" && format != "bsr" && format != "bsc" && format != "coo") {
    throw std::invalid_argument(
        fmt::format("the format is \"{}\", but must be dense, csr, csc, coo, bsr or bsc", format));
  }
  if (rank != 2) {
    throw ShapeError(fmt::format("the format {} cannot have rank {}", format, rank));
  }
  const int outer = format.back() == 'r' ? 0 : 1;
  levels = {level::dense(outer), level::compressed(1 - outer)};
  if (format.front() == 'c' || block == Block{1, 1}) {
    return 2;
  }
  levels = {levels[0].blocks(block[outer]), levels[1].blocks(block[1 - outer]),
            level::dense(0).within(block[0]), level::dense(1).within(block[1])};
  return 4;
}

} // namespace

const Dtype& dtype_of(ElementType element) { return dtypes[static_cast<std::size_t>(element)]; }

ElementType element_named(std::string_view name) {
  const auto* found = std::ranges::find(dtypes, name, &Dtype::name);
  if (found == dtypes.end()) {
    refuse_dtype(fmt::format("the dtype {}", name));
  }
  return static_cast<ElementType>(found - dtypes.begin());
}

ElementType element_of_kind(std::uint8_t kind, std::int64_t bytes) {
  const auto* found = std::ranges::find_if(
      dtypes, [&](const Dtype& dtype) { return dtype.kind == kind && dtype.bytes == bytes; });
  if (found == dtypes.end()) {
    refuse_dtype(fmt::format("the array's dtype, of {} bytes,", bytes));
  }
  return static_cast<ElementType>(found - dtypes.begin());
}

void check_rank(std::size_t rank) {
  if (rank > detail::max_rank) {
    throw LimitError(
        fmt::format("the array has {} dimensions, but the limit is {}", rank, detail::max_rank));
  }
}

Type::Type(std::string_view format, ElementType element, Extents shape, ElementType index,
           Block block) {
  check_rank(shape.size());
  if (format == "dense") {
    index = ElementType::i32;
  } else if (index != ElementType::i32 && index != ElementType::i64) {
    throw nanobind::type_error(
        fmt::format("the indices are {}, but must be int32 or int64", dtype_of(index).name)
            .c_str());
  }
  std::ranges::copy(shape, extents.begin());
  LevelList levels;
  const int count = write_levels(format, static_cast<int>(shape.size()), block, levels);
  stored = detail::make_tensor_type(element, std::span(levels).first(count), index, index);
  if (std::ranges::min(extents) < 0) {
    throw ShapeError(fmt::format("the shape ({}) has a negative extent", fmt::join(shape, ", ")));
  }
  if (stored.is_blocked() &&
      (std::ranges::min(block) < 1 || shape[0] % block[0] != 0 || shape[1] % block[1] != 0)) {
    throw ShapeError(fmt::format("blocks of {} x {} do not divide the shape {} x {}", block[0],
                                 block[1], shape[0], shape[1]));
  }
}

Type::Type(const detail::TensorType& type, Extents shape) : stored(type) {
  std::ranges::copy(shape, extents.begin());
}

std::string_view Type::format() const {
  if (!stored.is_sparse()) {
    return "dense";
  }
  if (stored.is_list()) {
    return "coo";
  }
  if (stored.rank == 3) {
    return "incidence";
  }
  const bool by_rows = stored.level(0).dimension == 0;
  return stored.is_blocked() ? (by_rows ? "bsr" : "bsc") : (by_rows ? "csr" : "csc");
}

Block Type::block() const { return {stored.level(2).block, stored.level(3).block}; }

std::string Type::describe() const {
  std::string text =
      fmt::format("{} {} ({})", format(), dtype_of(stored.element).name, fmt::join(shape(), ", "));
  if (stored.is_sparse()) {
    text += fmt::format(" with {} indices", dtype_of(stored.index).name);
  }
  return stored.is_blocked() ? fmt::format("{} in blocks of {}", text, fmt::join(block(), " x "))
                             : text;
}

} // namespace spardial::python
