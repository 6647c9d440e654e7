// Tensors as text for people.
#include "ir/statement.hpp"
#include "storage/levels.hpp"
#include "support/element_types.hpp"

#include <spardial/print.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <vector>

namespace spardial::detail {
namespace {

// A larger matrix would not fit a terminal.
constexpr std::int64_t max_whole_rows = 24;
constexpr std::int64_t max_whole_cols = 16;

// How many of its first and of its last rows, columns or entries a larger one shows.
constexpr std::int64_t edge_items = 3;

constexpr std::int64_t left_out = -1;

std::vector<std::int64_t> shown_positions(std::int64_t count, std::int64_t max_whole) {
  std::vector<std::int64_t> positions;
  for (std::int64_t position = 0; position < count; ++position) {
    if (count > max_whole && position == edge_items) {
      positions.push_back(left_out);
      position = count - edge_items;
    }
    positions.push_back(position);
  }
  return positions;
}

class Printer {
public:
  Printer(const std::ostream& style, const TensorType& type, const Descriptor& tensor)
      : type_(type), tensor_(tensor), rows_(tensor.axis(0).extent),
        cols_(type.rank == 1 ? 1 : tensor.axis(1).extent) {
    number_.imbue(style.getloc());
    number_.flags(style.flags());
    number_.precision(style.precision());
  }

  std::string text() {
    const bool is_whole = type_.rank <= 2 && rows_ <= max_whole_rows && cols_ <= max_whole_cols;
    if (is_whole && rows_ * cols_ > 0) {
      return grid().substr(1);
    }
    std::string heading =
        fmt::format("{} {}", describe_extents(first_of(extents_of(type_, tensor_), type_.rank)),
                    describe_type(type_));
    if (type_.is_sparse()) {
      heading += fmt::format(", {} {}", tensor_.size, tensor_.size == 1 ? "entry" : "entries");
    }
    if (tensor_.size == 0) {
      return heading;
    }
    return heading + (type_.is_sparse() || type_.rank > 2 ? list() : grid());
  }

private:
  std::string value(const void* stored) {
    number_.str("");
    with_element_type(type_.element, [&]<class T>(T /*zero*/) {
      if constexpr (is_half(element_type_of<T>())) {
        number_ << static_cast<float>(*static_cast<const T*>(stored));
      } else if constexpr (std::same_as<T, bool>) {
        number_ << *static_cast<const T*>(stored);
      } else {
        // The sign keeps a byte from being printed as a character.
        number_ << +*static_cast<const T*>(stored);
      }
    });
    return number_.str();
  }

  std::string cell(std::int64_t row, std::int64_t col) {
    if (row == left_out || col == left_out) {
      return "...";
    }
    if (!type_.is_sparse()) {
      const std::int64_t across = type_.rank == 1 ? 0 : col * tensor_.axis(1).stride;
      return value(
          ValueArray(tensor_.values, type_.element)[(row * tensor_.axis(0).stride) + across]);
    }
    std::complex<double> room;
    read_sparse_element(type_, tensor_, first_of({row, col}, type_.rank), &room);
    return value(&room);
  }

  // Each line starts with a newline.
  std::string grid() {
    const std::vector<std::int64_t> cols = shown_positions(cols_, max_whole_cols);
    std::vector<std::string> cells;
    for (const std::int64_t row : shown_positions(rows_, max_whole_rows)) {
      for (const std::int64_t col : cols) {
        cells.push_back(cell(row, col));
      }
    }
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    std::string lines;
    for (std::size_t k = 0; k < cells.size(); ++k) {
      lines += fmt::format("{}{:>{}}", k % cols.size() == 0 ? '\n' : ' ', cells[k], width);
    }
    return lines;
  }

  std::string list() {
    const bool is_whole = tensor_.size <= max_whole_rows;
    std::string lines;
    std::int64_t number = 0;
    const auto add = [&](const Point& point, std::int64_t position) {
      if (is_whole || number < edge_items || number >= tensor_.size - edge_items) {
        lines += fmt::format("\n{} {}", describe_position(first_of(point, type_.rank)),
                             value(ValueArray(tensor_.values, type_.element)[position]));
      } else if (number == edge_items) {
        lines += "\n...";
      }
      ++number;
    };
    type_.is_sparse() ? for_each_stored(type_, tensor_, add)
                      : for_each_element(type_.rank, tensor_, add);
    return lines;
  }

  const TensorType& type_;
  const Descriptor& tensor_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::ostringstream number_;
};

} // namespace

void print_tensor(std::ostream& stream, const TensorType& type, const Descriptor& tensor) {
  stream << Printer(stream, type, tensor).text();
}

} // namespace spardial::detail
