// The lines of a text that is in memory.
#pragma once

#include <algorithm>
#include <string_view>

namespace spardial::io {

inline constexpr std::string_view blanks = " \t";

/// Takes the first word, and the blanks after it, off a line.
inline std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find_first_of(blanks));
  line.remove_prefix(std::min(line.find_first_not_of(blanks, word.size()), line.size()));
  return word;
}

/// Iterates over lines with any line ends. It skips empty lines, comments that start with #, a byte
/// order mark, and the blanks around a line.
class TextLines {
public:
  explicit TextLines(std::string_view text) : rest_(text) {}

  /// Returns the next line, or an empty one at the end of the text.
  std::string_view next() {
    while (!rest_.empty()) {
      std::string_view line = rest_.substr(0, rest_.find('\n'));
      line = line.substr(0, line.find('\r'));
      rest_.remove_prefix(line.size());
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
      ++number_;
      if (constexpr std::string_view mark = "\xEF\xBB\xBF"; line.starts_with(mark)) {
        line.remove_prefix(mark.size());
      }
      const std::size_t start = line.find_first_not_of(blanks);
      if (start != std::string_view::npos && line[start] != '#') {
        return line.substr(start, line.find_last_not_of(blanks) + 1 - start);
      }
    }
    return {};
  }

  /// The number of the line that was returned last, from 1.
  [[nodiscard]] int number() const { return number_; }

private:
  std::string_view rest_;
  int number_ = 0;
};

} // namespace spardial::io
