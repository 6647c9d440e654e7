#include "formats.hpp"

#include <spardial/error.hpp>
#include <spardial/format.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace spardial::cli {
namespace {

using LevelList = std::vector<Level>;

constexpr int largest_block = 1024;

template <class F> LevelList levels_of() { return {F::levels.begin(), F::levels.end()}; }

LevelList levels_in_order(int rank, LevelKind first, LevelKind rest) {
  LevelList levels;
  levels.reserve(rank);
  for (int dimension = 0; dimension < rank; ++dimension) {
    levels.push_back({dimension == 0 ? first : rest, dimension});
  }
  return levels;
}

int parse_block_size(std::string_view digits, std::string_view format) {
  int size = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
  if (error != std::errc{} || end != digits.data() + digits.size() || size < 1 ||
      size > largest_block) {
    throw ParseError(
        fmt::format("the format \"{}\" needs two block sizes from 1 to {}, as in {}:2x3", format,
                    largest_block, format.substr(0, 3)));
  }
  return size;
}

LevelList with_block_sizes(LevelList levels, std::string_view format) {
  const std::string_view sizes = format.substr(std::min(format.size(), std::size_t{4}));
  const std::size_t cross = sizes.find('x');
  const int rows = parse_block_size(sizes.substr(0, cross), format);
  const int cols = parse_block_size(cross == sizes.npos ? "" : sizes.substr(cross + 1), format);
  for (Level& level : levels) {
    level.block = level.dimension == 0 ? rows : cols;
  }
  return levels;
}

LevelList levels_named(std::string_view name, int rank) {
  using enum LevelKind;
  if (name == "dense" || name == "strided") {
    return levels_in_order(rank, dense, dense);
  }
  if (name == "colmajor") {
    LevelList levels = levels_in_order(rank, dense, dense);
    std::ranges::reverse(levels);
    return levels;
  }
  if (name == "csr" || name == "csc") {
    return name == "csr" ? levels_of<Csr<>>() : levels_of<Csc<>>();
  }
  if (name == "dcsr") {
    return levels_of<Csf<2>>();
  }
  if (name == "sparse" || ((name == "coo" || name == "csf") && rank <= 1)) {
    return levels_of<Csf<1>>();
  }
  if (name == "coo") {
    return levels_in_order(rank, repeated, singleton);
  }
  if (name == "csf") {
    return levels_in_order(rank, compressed, compressed);
  }
  if (name == "2:4") {
    return levels_of<TwoOfFour<>>();
  }
  if (const std::string_view kind = name.substr(0, name.find(':'));
      kind == "bsr" || kind == "bsc") {
    return with_block_sizes(kind == "bsr" ? levels_of<Bsr<1, 1>>() : levels_of<Bsc<1, 1>>(), name);
  }
  throw ParseError(fmt::format("the format \"{}\" is unknown; use {}", name, format_names));
}

} // namespace

std::vector<std::string> element_names() {
  return {"bool", "i8",  "u8",   "i16", "u16", "i32", "u32", "i64",
          "u64",  "f16", "bf16", "f32", "f64", "c64", "c128"};
}

detail::ElementType parse_element(std::string_view name) {
  const std::vector<std::string> names = element_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw ParseError(fmt::format("the element type \"{}\" is unknown", name));
  }
  return static_cast<detail::ElementType>(found - names.begin());
}

Storage parse_format(std::string_view name, int rank, detail::ElementType element,
                     detail::ElementType index) {
  if (rank > detail::max_rank) {
    throw LimitError(
        fmt::format("a tensor has rank {}, but the limit is {}", rank, detail::max_rank));
  }
  const LevelList levels = levels_named(name, rank);
  Storage storage{detail::make_tensor_type(element, levels), {}};
  if (storage.type.is_sparse()) {
    storage.type.index = storage.type.offset = index;
  } else if (name != "strided" && !levels.empty()) {
    storage.layout.unit_dimension = static_cast<std::int8_t>(levels.back().dimension);
  }
  return storage;
}

} // namespace spardial::cli
