#include "ir/notation.hpp"

#include <spardial/error.hpp>

namespace spardial::detail {
namespace {

// Far more than any formula has, and far less than a stack holds.
constexpr int deepest = 4096;

constexpr bool is_in_word(char c) {
  return c > ' ' && c <= '~' && c != '[' && c != ']' && c != '{' && c != '}' && c != '=';
}

class Parser {
public:
  explicit Parser(std::string_view text) : text_(text) {}

  Notation whole() {
    Notation parsed = value(0);
    if (position_ != text_.size()) {
      refuse("the end");
    }
    return parsed;
  }

private:
  [[noreturn]] void refuse(const char* expected) const {
    throw ParseError(std::string("expected ") + expected + " at character " +
                     std::to_string(position_ + 1) + " of the value");
  }

  bool take(char c) {
    const bool is_next = position_ < text_.size() && text_[position_] == c;
    position_ += is_next ? 1 : 0;
    return is_next;
  }

  std::string_view word() {
    const std::size_t start = position_;
    while (position_ < text_.size() && is_in_word(text_[position_])) {
      ++position_;
    }
    if (position_ == start) {
      refuse("a word");
    }
    return text_.substr(start, position_ - start);
  }

  Notation value(int depth) {
    Notation parsed;
    const bool is_record = take('{');
    if (!is_record && !take('[')) {
      parsed.word = word();
      return parsed;
    }
    if (depth == deepest) {
      refuse("less nesting");
    }
    parsed.kind = is_record ? Notation::Kind::record : Notation::Kind::list;
    while (!take(is_record ? '}' : ']')) {
      if (!parsed.items.empty() && !take(' ')) {
        refuse("a space or a closing bracket");
      }
      const std::string_view name = is_record ? word() : "";
      if (is_record && !take('=')) {
        refuse("=");
      }
      parsed.items.push_back(value(depth + 1));
      parsed.items.back().name = name;
    }
    return parsed;
  }

  std::string_view text_;
  std::size_t position_ = 0;
};

int digit_value(char digit) {
  if ((digit < '0' || digit > '9') && (digit < 'a' || digit > 'f')) {
    throw ParseError("expected a hexadecimal digit");
  }
  return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

} // namespace

Notation parse_notation(std::string_view text) { return Parser(text).whole(); }

std::string escape_word(std::string_view text) {
  std::string word;
  for (const char& c : text) {
    word += is_in_word(c) && c != '%' ? std::string(1, c) : '%' + to_hexadecimal({&c, 1});
  }
  return word;
}

std::string unescape_word(std::string_view word) {
  std::string text;
  for (std::size_t position = 0; position < word.size(); ++position) {
    if (word[position] == '%') {
      text += from_hexadecimal(word.substr(position + 1, 2));
      position += 2;
    } else {
      text += word[position];
    }
  }
  return text;
}

std::string to_hexadecimal(std::string_view bytes) {
  constexpr std::string_view symbols = "0123456789abcdef";
  std::string digits;
  digits.reserve(2 * bytes.size());
  for (const char byte : bytes) {
    digits += symbols[static_cast<unsigned char>(byte) / 16];
    digits += symbols[static_cast<unsigned char>(byte) % 16];
  }
  return digits;
}

std::string from_hexadecimal(std::string_view digits) {
  if (digits.size() % 2 != 0) {
    throw ParseError("expected two hexadecimal digits for each byte");
  }
  std::string bytes(digits.size() / 2, '\0');
  for (std::size_t k = 0; k < bytes.size(); ++k) {
    bytes[k] =
        static_cast<char>((16 * digit_value(digits[2 * k])) + digit_value(digits[2 * k + 1]));
  }
  return bytes;
}

} // namespace spardial::detail
