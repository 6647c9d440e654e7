// Reads a Matrix Market file into a tensor. The tensor is made only after the last line is read, so
// a false size line costs no memory.
#include "io/matrix_market/reader.hpp"

#include "io/entries/entry_lists.hpp"
#include "io/entries/read_target.hpp"
#include "io/matrix_market/block_parser.hpp"
#include "io/matrix_market/body.hpp"
#include "io/matrix_market/header.hpp"
#include "io/matrix_market/matrix_entries.hpp"
#include "io/matrix_market/symmetry.hpp"
#include "io/streams/file_limits.hpp"
#include "io/text/line_reader.hpp"
#include "storage/owned_tensor.hpp"
#include "support/caller.hpp"

#include <spardial/io.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <new>
#include <optional>

namespace spardial::io {
namespace {

using detail::Descriptor;
using detail::TensorType;

/// Selects the items of a (row, column) pair that the tensor's dimensions use.
template <class Item>
std::span<const Item> per_dimension(const std::array<Item, 2>& pair, const TensorType& type,
                                    const MatrixMarketHeader& header) {
  const bool is_row_vector = type.rank == 1 && header.cols != 1;
  return std::span(pair).subspan(is_row_vector ? 1 : 0, static_cast<std::size_t>(type.rank));
}

MatrixMarketHeader read_fitting_header(LineReader& lines, detail::ReadTarget& target) {
  MatrixMarketHeader header = read_banner(lines);
  settle_type(target, 2, element_of(header.field), header.layout == MatrixMarketLayout::array);
  const TensorType& type = target.type;
  if (header.field == MatrixMarketField::complex && !detail::is_complex(type.element)) {
    lines.fail(refuse_complex());
  }
  read_sizes(lines, header);
  if (type.rank == 1 && header.rows != 1 && header.cols != 1) {
    throw ShapeError(fmt::format("{}: the file holds a {} x {} matrix, but a vector needs one "
                                 "column or one row; read it into a matrix",
                                 lines.label(), header.rows, header.cols));
  }
  const std::array extents{header.rows, header.cols};
  detail::check_extents(lines.label().c_str(), type, per_dimension(extents, type, header));
  return header;
}

/// The values of an array file, without any zeros that it lists on a skew-symmetric diagonal.
template <class T>
ValueList<T> read_array_values(LineReader& lines, const MatrixMarketHeader& header) {
  ValueList<T> values(header.entries);
  for (MatrixMarketBody body(lines, header); body.advance();) {
    values.add(body.value<T>());
  }
  if (values.size() == header.entries) {
    return values;
  }
  ValueList<T> below(header.entries);
  for (std::int64_t col = 0, k = 0; col < header.cols; ++col) {
    check_entry_symmetry(lines, header.symmetry, col, col, values[k++]);
    for (std::int64_t row = col + 1; row < header.rows; ++row) {
      below.add(values[k++]);
    }
  }
  return below;
}

/// Collects a file's entries as lists, in which each mirror image follows its entry.
template <class T> class ListedEntries {
public:
  ListedEntries(LineReader& lines, const MatrixMarketHeader& header)
      : lines_(lines), header_(header), body_(lines, header), entries_(header, promised()) {}

  void read(detail::ReadTarget& target) {
    if (may_list_zero_diagonal(header_)) {
      const ValueList<T> values = read_array_values<T>(lines_, header_);
      ArrayOrder order(header_);
      for (std::int64_t k = 0; k < values.size(); ++k) {
        add_entry(order.next(), values[k]);
      }
    } else {
      read_lines();
    }
    entries_.pairs.finish(lines_, name_of(header_.symmetry));
    make_from_file(lines_.label(), std::array{header_.rows, header_.cols},
                   std::array{entries_.rows.as_array(), entries_.cols.as_array()},
                   entries_.values.as_array(), target);
  }

private:
  void read_lines() {
    std::optional<BlockParser<T>> parser;
    if (header_.layout == MatrixMarketLayout::coordinate && !header_.is_vector &&
        entries_.rows.is_narrow() && entries_.cols.is_narrow()) {
      parser.emplace(header_);
    }
    for (std::int64_t unusual_until = 0;;) {
      if (parser && lines_.line_number() >= unusual_until) {
        const std::string_view block = lines_.lines_ahead(parser->block_bytes());
        if (!add_block(*parser, block)) {
          // Lines that end in a carriage return alone come in no block.
          unusual_until =
              lines_.line_number() + (block.empty() ? 4096 : std::ranges::count(block, '\n'));
        }
      } else if (body_.advance()) {
        add_entry(body_.position(), body_.value<T>());
      } else {
        break;
      }
    }
  }

  [[nodiscard]] std::int64_t promised() const {
    const std::int64_t copies = header_.symmetry == MatrixMarketSymmetry::general ? 1 : 2;
    return std::min(header_.entries, std::int64_t{1} << 60U) * copies;
  }

  bool add_block(BlockParser<T>& parser, std::string_view block) {
    if (block.empty()) {
      return false;
    }
    const BlockSummary summary = parser.parse(block);
    if (!summary.is_parsed || summary.entries > body_.entries_left() ||
        !entries_.pairs.add_if_in_one_triangle(summary.has_upper, summary.has_lower)) {
      return false;
    }
    parser.copy_entries(entries_.rows.extend(summary.expanded),
                        entries_.cols.extend(summary.expanded),
                        entries_.values.extend(summary.expanded));
    body_.skip(summary.entries);
    lines_.skip(block, summary.lines);
    return true;
  }

  void add_entry(Position position, T value) {
    const auto [row, col] = position;
    if (header_.layout == MatrixMarketLayout::array && value == T{}) {
      return;
    }
    entries_.add(row, col, value, lines_.line_number());
  }

  LineReader& lines_;
  MatrixMarketHeader header_;
  MatrixMarketBody body_;
  MatrixEntries<T> entries_;
};

template <class T>
void read_dense_array(LineReader& lines, const MatrixMarketHeader& header, const TensorType& type,
                      Descriptor& tensor) {
  const ValueList<T> values = read_array_values<T>(lines, header);
  const std::array extents{header.rows, header.cols};
  check_claimed_shape(lines.label(), type, per_dimension(extents, type, header), values.size());
  detail::make_zeros(type, per_dimension(extents, type, header), tensor);
  T* const elements = static_cast<T*>(tensor.values);
  // In a vector one coordinate is always 0, so its stride serves for both.
  const std::int64_t row_stride = tensor.axis(0).stride;
  const std::int64_t col_stride = tensor.axis(type.rank - 1).stride;
  ArrayOrder order(header);
  for (std::int64_t k = 0; k < values.size(); ++k) {
    const auto [row, col] = order.next();
    elements[(row * row_stride) + (col * col_stride)] = values[k];
    if (header.symmetry != MatrixMarketSymmetry::general && row != col) {
      elements[(col * row_stride) + (row * col_stride)] = mirror_image(header.symmetry, values[k]);
    }
  }
}

} // namespace

void read_matrix_market(LineReader& lines, detail::ReadTarget& target) {
  const MatrixMarketHeader header = read_fitting_header(lines, target);
  const TensorType& type = target.type;
  try {
    detail::with_element_type(type.element, [&]<class T>(T) {
      if (header.layout == MatrixMarketLayout::array && !type.is_sparse()) {
        read_dense_array<T>(lines, header, type, target.tensor);
      } else {
        ListedEntries<T>(lines, header).read(target);
      }
    });
  } catch (const std::bad_alloc&) {
    throw LimitError(fmt::format("{}: the {} x {} matrix does not fit in memory; {}", lines.label(),
                                 header.rows, header.cols, advise_less_memory()));
  }
}

} // namespace spardial::io

void spardial::detail::read_matrix_market_into(const std::filesystem::path& path,
                                               const TensorType& type, Descriptor& tensor) {
  ReadTarget target{tensor, type};
  io::LineReader lines("read_matrix_market", path);
  io::read_matrix_market(lines, target);
}
