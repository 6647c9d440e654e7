#include "io/npz/npy.hpp"

#include "io/text/number_parsing.hpp"
#include "support/messages.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

namespace spardial::io {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr char own_byte_order = std::endian::native == std::endian::little ? '<' : '>';

/// NumPy's type codes, in the order of ElementType.
constexpr std::array<std::string_view, 15> npy_codes{"b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8",
                                                     "u8", "f2", "",   "f4", "f8", "c8", "c16"};

/// Parses a header's text, such as {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }.
class NpyDictionary {
public:
  NpyDictionary(std::string_view text, const std::string& label) : label_(label) {
    for (const char byte : text) {
      if (byte != ' ' && byte != '\n') {
        text_ += byte == '"' ? '\'' : byte;
      }
    }
  }

  [[nodiscard]] std::string_view type() const { return between("'descr':'", "'"); }

  [[nodiscard]] bool is_by_columns() const {
    const std::string_view flag = between("'fortran_order':", ",}");
    if (flag != "True" && flag != "False") {
      fail();
    }
    return flag == "True";
  }

  [[nodiscard]] std::vector<std::int64_t> shape() const {
    constexpr std::size_t max_dimensions = 3;
    std::vector<std::int64_t> extents;
    for (std::string_view rest = between("'shape':(", ")"); !rest.empty();) {
      std::string_view word = rest.substr(0, rest.find(','));
      rest.remove_prefix(std::min(word.size() + 1, rest.size()));
      word.remove_suffix(word.ends_with('L') ? 1 : 0); // Python 2 marks its long integers.
      if (!try_parse(word, extents.emplace_back()) || extents.back() < 0 ||
          extents.size() > max_dimensions) {
        fail();
      }
    }
    return extents;
  }

private:
  [[nodiscard]] std::string_view between(std::string_view start, std::string_view stops) const {
    const std::size_t found = text_.find(start);
    const std::size_t end = text_.find_first_of(stops, found + start.size());
    if (found == std::string::npos || end == std::string::npos) {
      fail();
    }
    return std::string_view(text_).substr(found + start.size(), end - found - start.size());
  }

  [[noreturn]] void fail() const {
    throw ParseError(fmt::format("{} has the header {}, which is not that of a plain array of at "
                                 "most three dimensions; save it with scipy.sparse.save_npz",
                                 label_, excerpt(text_)));
  }

  const std::string& label_;
  std::string text_;
};

/// The header's text, which the elements follow.
std::string_view npy_header_text(std::string_view bytes, const std::string& label) {
  if (bytes.starts_with(npy_magic) && bytes.size() >= 12 && bytes[6] >= 1 && bytes[6] <= 3) {
    const std::size_t width = bytes[6] == 1 ? 2 : 4;
    std::size_t length = 0; // It is stored little-endian.
    for (std::size_t place = width; place-- > 0;) {
      length = (length << 8U) | static_cast<unsigned char>(bytes[8 + place]);
    }
    if (length <= bytes.size() - 8 - width) {
      return bytes.substr(8 + width, length);
    }
  }
  throw ParseError(fmt::format("{} starts with {}, which is no header of NumPy's versions 1 to 3",
                               label, excerpt(bytes.substr(0, 12))));
}

/// Sets the element type. Text gains a dimension for its characters.
void take_npy_type(std::string_view type, NpyArray& array, const std::string& label) {
  const std::string_view code = type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
  const auto* const found = std::ranges::find(npy_codes, code);
  std::int64_t length = 0;
  if (found != npy_codes.end() && !code.empty()) {
    array.values.type = static_cast<detail::ElementType>(found - npy_codes.begin());
  } else if ((code.starts_with('S') || code.starts_with('U')) && array.shape.empty() &&
             try_parse(code.substr(1), length) && length >= 0) {
    array.values.type = code.starts_with('S') ? detail::ElementType::u8 : detail::ElementType::u32;
    array.shape = {length};
  } else {
    throw ParseError(fmt::format("{} has the type {}; save it as bool, an integer, float32, "
                                 "float64, complex64 or complex128",
                                 label, excerpt(type)));
  }
}

void check_npy_size(const NpyArray& array, const std::string& label) {
  std::int64_t bytes = detail::size_of(array.values.type);
  bool overflows = false;
  for (const std::int64_t extent : array.shape) {
    overflows = __builtin_mul_overflow(bytes, extent, &bytes) || overflows;
  }
  if (overflows || bytes != std::ssize(array.values.bytes)) {
    throw ParseError(
        fmt::format("{} promises the shape ({}) of {}, but has {} bytes; save it again", label,
                    fmt::join(array.shape, ", "), detail::name_of(array.values.type),
                    array.values.bytes.size()));
  }
}

void swap_bytes(AnyValues& values) {
  const std::int64_t width = detail::size_of(detail::real_type(values.type));
  for (auto number = values.bytes.begin(); number != values.bytes.end(); number += width) {
    std::reverse(number, number + width);
  }
}

void reorder_by_rows(NpyArray& array) {
  const AnyValues by_columns = array.values;
  for (std::int64_t position = 0; position < by_columns.size(); ++position) {
    std::int64_t rest = position;
    std::int64_t by_rows = 0;
    for (const std::int64_t extent : array.shape) {
      by_rows = (by_rows * extent) + (rest % extent);
      rest /= extent;
    }
    array.values.items().set(by_rows, by_columns.items()[position]);
  }
}

} // namespace

NpyArray parse_npy(std::vector<char> bytes, const std::string& label) {
  const std::string_view text = npy_header_text({bytes.data(), bytes.size()}, label);
  const NpyDictionary header(text, label);
  bytes.erase(bytes.begin(), bytes.begin() + (text.data() + text.size() - bytes.data()));
  NpyArray array{header.shape(), {.bytes = std::move(bytes)}};
  take_npy_type(header.type(), array, label);
  check_npy_size(array, label);
  if (header.type().starts_with(own_byte_order == '<' ? '>' : '<')) {
    swap_bytes(array.values);
  }
  if (header.is_by_columns()) {
    reorder_by_rows(array);
  }
  if (array.values.type == detail::ElementType::boolean) {
    // NumPy takes any byte but 0 as true; C++ has no such bool.
    std::ranges::replace_if(array.values.bytes, [](char byte) { return byte != 0; }, 1);
  }
  return array;
}

std::string npy_type(detail::ElementType type) {
  return fmt::format("{}{}", detail::size_of(type) == 1 ? '|' : own_byte_order,
                     npy_codes[static_cast<std::size_t>(type)]);
}

std::string npy_header(std::string_view type, std::span<const std::int64_t> shape) {
  // The header is of version 1.0, and is padded to two cache lines.
  constexpr char length = 118;
  const std::string text =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type,
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  return std::string(npy_magic) + std::string{1, 0, length, 0} +
         fmt::format("{:{}}\n", text, length - 1);
}

} // namespace spardial::io
