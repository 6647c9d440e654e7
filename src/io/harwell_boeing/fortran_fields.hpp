// The numbers that a Fortran format such as (16I5) or (1P,4D20.12) lays out in lines.
#pragma once

#include "io/text/line_reader.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

struct FortranFormat {
  /// `text` is what stands between the outer brackets, on the current line.
  FortranFormat(std::string_view text, const LineReader& lines);

  int per_line = 1;
  int width = 0;
  /// The digits after an implied point, in a number that has no point.
  int decimals = 0;
  /// The power of ten that divides a number without an exponent.
  int scale = 0;
};

class FortranFields {
public:
  /// The `count` numbers start on the next line. Messages call them by their `role`.
  FortranFields(LineReader& lines, const FortranFormat& format, std::uint64_t count,
                std::string_view role)
      : lines_(lines), format_(format), left_(count), role_(role) {}

  /// Returns the next number's text, which is valid until the next call.
  std::string_view next();

private:
  void split_line();

  LineReader& lines_;
  FortranFormat format_;
  std::uint64_t left_;
  std::string_view role_;
  std::vector<std::string_view> fields_;
  std::size_t taken_ = 0;
  std::string number_;
};

} // namespace spardial::io
