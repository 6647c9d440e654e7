// Writes a tensor or view as a Matrix Market file. Every check comes before the file is opened.
#include "io/entries/stored_matrix.hpp"
#include "io/matrix_market/header.hpp"
#include "io/matrix_market/symmetry.hpp"
#include "io/streams/progress.hpp"
#include "io/text/line_writer.hpp"
#include "support/messages.hpp"

#include <spardial/io.hpp>

#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <string>

namespace spardial::io {
namespace {

using Layout = MatrixMarketLayout;
using Field = MatrixMarketField;
using Symmetry = MatrixMarketSymmetry;

constexpr const char* operation = "write_matrix_market";

/// Equality in which a NaN matches a NaN.
template <class T> bool same_value(T a, T b) {
  if constexpr (detail::is_complex_type<T>) {
    return same_value(a.real(), b.real()) && same_value(a.imag(), b.imag());
  } else {
    return a == b || (std::isnan(a) && std::isnan(b));
  }
}

template <class T> std::string describe(std::optional<T> value) {
  if (!value) {
    return "absent";
  }
  if constexpr (detail::is_complex_type<T>) {
    return fmt::format("{}{:+}i", value->real(), value->imag());
  } else {
    return fmt::format("{}", *value);
  }
}

/// Chooses the header. The caller adds the count of entries.
template <class T>
MatrixMarketHeader plan_header(const std::string& label, const StoredMatrix<T>& matrix,
                               const MatrixMarketOptions& options) {
  MatrixMarketHeader header;
  header.rows = matrix.rows();
  header.cols = matrix.cols();
  header.layout = matrix.is_sparse() || options.pattern ? Layout::coordinate : Layout::array;
  header.symmetry = options.symmetry;
  if (options.pattern) {
    header.field = Field::pattern;
  } else if (detail::is_complex_type<T>) {
    header.field = Field::complex;
  } else if (std::is_integral_v<T>) {
    header.field = Field::integer;
  }
  if (header.symmetry != Symmetry::general && header.rows != header.cols) {
    throw ShapeError(fmt::format("{}: a {} x {} matrix is not square, so it cannot be {}; write it "
                                 "as general",
                                 label, header.rows, header.cols, name_of(header.symmetry)));
  }
  if (header.symmetry == Symmetry::skew_symmetric && options.pattern) {
    throw StructureError(fmt::format("{}: a pattern has no signs, so it cannot be skew-symmetric; "
                                     "write it as symmetric",
                                     label));
  }
  // The format allows the keyword hermitian only in a complex file.
  if (header.symmetry == Symmetry::hermitian && header.field != Field::complex) {
    header.symmetry = Symmetry::symmetric;
  }
  return header;
}

/// `is_entry(value)` tells whether a stored value belongs in the file.
template <class T, class IsEntry>
void check_symmetry(const std::string& label, const MatrixMarketHeader& header,
                    const StoredMatrix<T>& matrix, IsEntry is_entry) {
  const Symmetry symmetry = header.symmetry;
  const bool is_pattern = header.field == Field::pattern;
  matrix.for_each([&](std::int64_t row, std::int64_t col, T value) {
    if (row == col) {
      if (!may_lie_on_diagonal(symmetry, value)) {
        throw StructureError(fmt::format("{0}: the matrix is not {1}: ({2}, {2}) is {3}, counting "
                                         "from 0; write it as general",
                                         label, name_of(symmetry), row, describe<T>(value)));
      }
      return;
    }
    const std::optional<T> opposite = matrix.find(col, row);
    const bool agrees = is_pattern
                            ? is_entry(value) == (opposite && is_entry(*opposite))
                            : has_mirror_image(symmetry, value) &&
                                  same_value(mirror_image(symmetry, value), opposite.value_or(T{}));
    if (!agrees) {
      throw StructureError(fmt::format("{0}: the matrix is not {1}: ({2}, {3}) is {4}, but ({3}, "
                                       "{2}) is {5}, counting from 0; write it as general",
                                       label, name_of(symmetry), row, col, describe<T>(value),
                                       describe(opposite)));
    }
  });
}

template <class T>
void write_matrix(const std::filesystem::path& path, const StoredMatrix<T>& matrix,
                  const MatrixMarketOptions& options) {
  const std::string label = file_label(operation, path);
  MatrixMarketHeader header = plan_header(label, matrix, options);
  const bool skips_zeros = options.pattern && !matrix.is_sparse();
  const auto is_entry = [&](T value) { return !skips_zeros || value != T{}; };
  if (header.symmetry != Symmetry::general) {
    check_symmetry(label, header, matrix, is_entry);
  }

  const auto for_each_listed = [&](auto visit) {
    matrix.for_each([&](std::int64_t row, std::int64_t col, T value) {
      if (row >= first_listed_row(header.symmetry, col) && is_entry(value)) {
        visit(row, col, value);
      }
    });
  };
  if (header.layout == Layout::coordinate) {
    for_each_listed([&](std::int64_t, std::int64_t, T) { ++header.entries; });
  }

  LineWriter lines(operation, path);
  write_header(lines, header);
  StepCounter progress(header.layout == Layout::array ? header.rows * header.cols : header.entries);
  for_each_listed([&](std::int64_t row, std::int64_t col, T value) {
    progress.step();
    if (header.layout == Layout::array) {
      lines.write_numbers(value);
    } else if (header.field == Field::pattern) {
      lines.write_numbers(row + 1, col + 1);
    } else {
      lines.write_numbers(row + 1, col + 1, value);
    }
  });
  lines.commit();
}

} // namespace
} // namespace spardial::io

void spardial::detail::write_matrix_market_from(const std::filesystem::path& path,
                                                const TensorType& type, const Descriptor& tensor,
                                                const MatrixMarketOptions& options) {
  with_element_type(type.element, [&]<class T>(T zero) {
    const io::StoredMatrix<io::Printable<T>> matrix(io::operation, type, tensor, zero);
    io::write_matrix(path, matrix, options);
  });
}
