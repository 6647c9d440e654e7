#include "io/graphs/cells.hpp"

#include "io/text/words.hpp"

#include <algorithm>

namespace spardial::io {
namespace {

/// The position of the quote that closes a text, or npos. R escapes a quote with a backslash.
std::size_t closing_quote(std::string_view text, char separator) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("\"\"") || (separator == ' ' && rest.starts_with("\\\""))) {
      ++at;
    } else if (text[at] == '"') {
      return at;
    }
  }
  return std::string_view::npos;
}

/// The length of a cell before any comment. A name such as "Room #5" holds no comment.
std::size_t length_before_comment(std::string_view cell) {
  for (std::size_t at = 1; at < cell.size(); ++at) {
    if (starts_comment(cell[at]) && is_blank(cell[at - 1])) {
      return looks_like_number(trimmed(cell.substr(0, at))) ? at : cell.size();
    }
  }
  return cell.size();
}

} // namespace

bool split_cells(std::string_view line, char separator, std::vector<Cell>& cells) {
  cells.clear();
  const auto separates = [separator](char byte) {
    return separator == ' ' ? is_blank(byte) : byte == separator;
  };
  const auto length = [&] {
    return static_cast<std::size_t>(std::ranges::find_if(line, separates) - line.begin());
  };
  while (true) {
    while (!line.empty() && is_blank(line.front()) &&
           (separator == ' ' || line.front() != separator)) {
      line.remove_prefix(1);
    }
    const bool is_aside = is_comment(line) && !cells.empty() &&
                          (separator == ' ' || line.size() == 1 || is_blank(line[1]));
    if (line.empty() || is_aside) {
      break;
    }
    if (line.front() == '"') {
      const std::size_t end = closing_quote(line, separator);
      if (end == std::string_view::npos) {
        return false;
      }
      const std::string_view whole = line;
      line.remove_prefix(end + 1);
      const std::string_view behind = trimmed(line.substr(0, length()));
      cells.push_back(behind.empty() || is_comment(behind)
                          ? Cell{trimmed(whole.substr(1, end - 1)), true}
                          : Cell{whole.substr(0, end + 1 + length())});
      line.remove_prefix(std::min(length() + 1, line.size()));
    } else if (line.front() == '{' && cells.size() == 2 && trimmed(line).ends_with('}')) {
      cells.push_back({trimmed(line)});
      break;
    } else {
      const std::size_t end = length();
      const std::size_t kept = separator == ' ' ? end : length_before_comment(line.substr(0, end));
      cells.push_back({trimmed(line.substr(0, kept))});
      line.remove_prefix(kept < end ? line.size() : std::min(end + 1, line.size()));
    }
  }
  while (!cells.empty() && cells.back().text.empty()) {
    cells.pop_back();
  }
  return true;
}

char separator_of(std::string_view line) {
  line = trimmed(line.substr(0, std::min({line.find("{'"), line.find(" {\""), line.find(" # ")})));
  // What follows a first number decides, so that a decimal comma in a value does not.
  const std::size_t end = line.find_first_of(" \t,;|");
  if (end != std::string_view::npos && looks_like_number(line.substr(0, end))) {
    const std::string_view rest = trimmed(line.substr(end));
    if (std::string_view(",;|").find(rest.front()) != std::string_view::npos) {
      return rest.front();
    }
    if (line[end] == '\t' || looks_like_number(rest.substr(0, rest.find_first_of(" \t")))) {
      return line[end];
    }
  }
  std::string unquoted;
  for (bool is_inside = false; const char byte : line) {
    is_inside = is_inside != (byte == '"');
    unquoted += is_inside ? '"' : byte;
  }
  for (const char separator : std::string_view("\t;,| ")) {
    if (unquoted.find(separator) != std::string::npos) {
      return separator;
    }
  }
  return 0;
}

std::string unescaped(const Cell& cell) {
  std::string text;
  for (std::string_view rest = cell.text; !rest.empty(); rest.remove_prefix(1)) {
    rest.remove_prefix(
        cell.is_quoted && (rest.starts_with("\"\"") || rest.starts_with("\\\"")) ? 1 : 0);
    const bool is_no_break_space = rest.starts_with("\u00a0");
    rest.remove_prefix(is_no_break_space ? 1 : 0);
    text += is_no_break_space ? ' ' : rest.front();
  }
  return std::string(trimmed(text));
}

bool looks_like_number(std::string_view text) {
  const std::size_t first = text.find_first_not_of("+-.");
  return first != std::string_view::npos && text[first] >= '0' && text[first] <= '9' &&
         text.find_first_not_of("0123456789+-.,eEdD") == std::string_view::npos;
}

bool looks_like_date(std::string_view text) {
  const std::size_t digits = text.find_first_not_of("0123456789");
  return digits > 0 && digits <= 4 && text[digits] == '-';
}

} // namespace spardial::io
