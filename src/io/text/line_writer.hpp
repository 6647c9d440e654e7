// Lines of text and numbers, written to a file that is gzipped if its name ends in ".gz".
#pragma once

#include "io/streams/gzip_streams.hpp"
#include "io/text/nan_payload.hpp"
#include "support/atomic_file.hpp"

#include <algorithm>
#include <charconv>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace spardial::io {

class LineWriter {
public:
  LineWriter(std::string_view operation, const std::filesystem::path& path);

  void write_text(std::string_view line);

  /// Writes one line. Each number has the fewest digits that read back as the same value.
  template <class First, class... Rest> void write_numbers(First first, Rest... rest) {
    append(first);
    (append(rest), ...);
    text_[used_ - 1] = '\n';
  }

  /// Writes one line: the coordinates, counted from 1, then the value.
  template <class Value> void write_entry(std::span<const std::int64_t> coordinates, Value value) {
    for (const std::int64_t coordinate : coordinates) {
      append(coordinate + 1);
    }
    write_numbers(value);
  }

  /// Makes the file appear. Until then the target is as it was.
  void commit();

private:
  /// Appends the number and a space.
  template <class Number> void append(Number number) {
    constexpr std::size_t room = 32; // The longest double takes 24 bytes.
    if (text_.size() - used_ <= room) {
      flush(false);
    }
    char* const first = text_.data() + used_;
    char* last = std::to_chars(first, first + room, number).ptr;
    if constexpr (std::is_floating_point_v<Number>) {
      using Payload = NanPayload<Number>;
      if (std::isnan(number) && Payload::of(number) != Payload::usual) {
        last =
            std::to_chars(std::copy_n("(0x", 3, last), first + room, Payload::of(number), 16).ptr;
        *last++ = ')';
      }
    }
    *last = ' ';
    used_ += static_cast<std::size_t>(last - first) + 1;
  }

  template <class Real> void append(std::complex<Real> number) {
    append(number.real());
    append(number.imag());
  }

  void append_byte(char byte);
  void flush(bool is_last);

  AtomicFile file_;
  std::vector<char> text_;
  std::size_t used_ = 0;
  Deflation gzip_;
  std::vector<char> compressed_;
};

} // namespace spardial::io
