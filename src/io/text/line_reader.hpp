// The numbered lines of a text file. They end in LF, CR LF or CR; the text is UTF-8 or any other
// superset of ASCII, or UTF-16 with a byte order mark.
#pragma once

#include "io/streams/unpacked_file.hpp"

#include <iconv.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

class LineReader {
public:
  static constexpr std::size_t max_line_length = std::size_t{1024} * 1024;

  LineReader(std::string_view operation, const std::filesystem::path& path);

  /// Lets a line exceed max_line_length. It then comes in parts, which end between words and share
  /// its number.
  void allow_long_lines() { allows_long_lines_ = true; }

  /// Returns the next lines without consuming them: at least `count`, unless the file ends first or
  /// they fill a megabyte. It invalidates the current line.
  const std::deque<std::string>& peek(std::size_t count);

  /// Moves to the next line. Returns false at the end of the file.
  bool advance();

  /// The current line without its end, valid until the next advance().
  [[nodiscard]] std::string_view line() const { return line_; }

  /// Returns about `bytes` of whole lines that end in a line feed, or fewer, or none. It
  /// invalidates the current line, and only skip() consumes them.
  std::string_view lines_ahead(std::size_t bytes);
  void skip(std::string_view text, std::int64_t lines);

  /// The current line's number, from 1. At the end of the file it is the last line's.
  [[nodiscard]] std::int64_t line_number() const { return line_number_; }

  /// The prefix of messages about this file.
  [[nodiscard]] const std::string& label() const { return file_.label(); }

  /// The name of the file, or of the archive's member that is read.
  [[nodiscard]] const std::filesystem::path& name() const { return file_.name(); }

  /// Throws a ParseError that names the file and the line.
  [[noreturn]] void fail(std::string_view cause) const { fail_at(line_number_, cause); }
  [[noreturn]] void fail_at(std::int64_t line_number, std::string_view cause) const;

private:
  bool take_line();
  void finish_line_end();
  void take_part();
  bool refill();
  std::size_t decode(std::span<char> text);
  [[nodiscard]] const char* find(char byte) const;

  UnpackedFile file_;
  bool allows_long_lines_ = false;
  bool line_goes_on_ = false;
  /// The converter from UTF-16, or null for any other text.
  std::unique_ptr<void, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
  std::vector<char> undecoded_;
  std::deque<std::string> peeked_;
  std::string peeked_line_;
  std::size_t chunk_size_ = std::size_t{256} * 1024;
  std::unique_ptr<char[]> buffer_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  // The next line feed and carriage return, or end_. They are cached so that a file with one kind
  // is not searched for the other once per line.
  const char* line_feed_ = nullptr;
  const char* carriage_return_ = nullptr;
  bool after_carriage_return_ = false;
  std::string_view line_;
  std::int64_t line_number_ = 0;
};

} // namespace spardial::io
