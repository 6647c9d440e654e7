// The definitions of serialise() and deserialise(), for the sources that instantiate them. A type
// needs `fields` or `names`, either in schema.hpp or in its own namespace.
#pragma once

#include "ir/notation.hpp"
#include "ir/schema.hpp"
#include "ir/serialise.hpp"

#include <spardial/error.hpp>

#include <charconv>
#include <cmath>

namespace spardial::detail {
namespace schema {

using Bytes = std::vector<std::byte>;

template <class T> constexpr bool is_optional = false;
template <class T> constexpr bool is_optional<std::optional<T>> = true;

template <class T>
concept MayBeEmpty = is_optional<T> || std::ranges::range<T>;

template <class T> void write_value(std::string& text, T& value);
template <class T> void read_value(const Notation& notation, T& value);

class FieldWriter {
public:
  explicit FieldWriter(std::string& text) : text_(text) {}

  template <class T> void operator()(std::string_view name, T& value) {
    if constexpr (is_optional<T>) {
      if (value) {
        write(name, *value);
      }
    } else if constexpr (MayBeEmpty<T>) {
      if (!value.empty()) {
        write(name, value);
      }
    } else {
      write(name, value);
    }
  }

  template <class T>
  void operator()(std::string_view name, T& value, std::type_identity_t<T> usual) {
    bool is_usual = value == usual;
    if constexpr (std::is_floating_point_v<T>) {
      is_usual = is_usual && std::signbit(value) == std::signbit(usual);
    }
    if (!is_usual) {
      write(name, value);
    }
  }

  template <class Array> void first_of(std::string_view name, Array& items, int count) {
    std::span used(items.data(), static_cast<std::size_t>(count));
    (*this)(name, used);
  }

private:
  template <class T> void write(std::string_view name, T& value) {
    const std::size_t before = text_.size();
    text_.append(text_.back() == '{' ? "" : " ").append(name).append("=");
    write_value(text_, value);
    // An empty member is left out, so a new one does not change the text of older values.
    if (text_.ends_with("={}")) {
      text_.resize(before);
    }
  }

  std::string& text_;
};

class FieldReader {
public:
  explicit FieldReader(const Notation& record) {
    for (const Notation& field : record.items) {
      unread_.push_back(&field);
    }
  }

  template <class T> void operator()(std::string_view name, T& value) {
    const Notation* field = take(name);
    if constexpr (is_optional<T>) {
      if (field != nullptr) {
        read_value(*field, value.emplace());
      }
    } else if (field != nullptr) {
      read_value(*field, value);
    } else if constexpr (std::is_scalar_v<T>) {
      throw ParseError("the field " + std::string(name) + " is missing");
    } else if constexpr (!MayBeEmpty<T>) {
      read_value({Notation::Kind::record, name, {}, {}}, value);
    }
  }

  template <class T>
  void operator()(std::string_view name, T& value, std::type_identity_t<T> usual) {
    value = usual;
    if (const Notation* field = take(name)) {
      read_value(*field, value);
    }
  }

  template <class Array> void first_of(std::string_view name, Array& items, int& count) {
    std::vector<typename Array::value_type> used;
    (*this)(name, used);
    if (used.size() > items.size()) {
      throw ParseError("there are too many " + std::string(name));
    }
    std::ranges::copy(used, items.begin());
    count = static_cast<int>(used.size());
  }

  void finish() const {
    if (!unread_.empty()) {
      throw ParseError("the field " + std::string(unread_[0]->name) +
                       " is unknown to this release");
    }
  }

private:
  const Notation* take(std::string_view name) {
    const auto found = std::ranges::find(unread_, name, &Notation::name);
    const Notation* field = found == unread_.end() ? nullptr : *found;
    std::erase(unread_, field);
    return field;
  }

  std::vector<const Notation*> unread_;
};

template <class T> void write_value(std::string& text, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    text += value ? "true" : "false";
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.data(), &digits.back(), value).ptr);
  } else if constexpr (std::is_enum_v<T>) {
    static constexpr auto known = names(T{});
    const auto found = std::ranges::find(known, value, &Name<T>::value);
    if (found == known.end()) {
      throw InternalError("a program holds a value that schema.hpp has no name for");
    }
    text += found->text;
  } else if constexpr (std::is_same_v<T, std::string>) {
    text += escape_word(value);
  } else if constexpr (std::is_same_v<T, Bytes>) {
    text += to_hexadecimal({reinterpret_cast<const char*>(value.data()), value.size()});
  } else if constexpr (std::ranges::range<T>) {
    text += '[';
    for (auto& item : value) {
      text += text.back() == '[' ? "" : " ";
      write_value(text, item);
    }
    text += ']';
  } else {
    text += '{';
    FieldWriter writer(text);
    fields(writer, value);
    text += '}';
  }
}

inline void require(bool is_right, const Notation& notation) {
  if (!is_right) {
    throw ParseError(
        "the value of " + std::string(notation.name.empty() ? "an item" : notation.name) +
        " is unknown to this release: \"" + std::string(notation.word.substr(0, 40)) + '"');
  }
}

template <class T> void read_word(const Notation& notation, T& value) {
  require(notation.kind == Notation::Kind::word, notation);
  const std::string_view word = notation.word;
  if constexpr (std::is_same_v<T, bool>) {
    require(word == "true" || word == "false", notation);
    value = word == "true";
  } else if constexpr (std::is_arithmetic_v<T>) {
    const auto [stop, fault] = std::from_chars(word.data(), word.data() + word.size(), value);
    require(fault == std::errc{} && stop == word.data() + word.size(), notation);
  } else if constexpr (std::is_enum_v<T>) {
    static constexpr auto known = names(T{});
    const auto found = std::ranges::find(known, word, &Name<T>::text);
    require(found != known.end(), notation);
    value = found->value;
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = unescape_word(word);
  } else {
    const std::string bytes = from_hexadecimal(word);
    const auto* const first = reinterpret_cast<const std::byte*>(bytes.data());
    value.assign(first, first + bytes.size());
  }
}

template <class T> void read_value(const Notation& notation, T& value) {
  if constexpr (std::is_scalar_v<T> || std::is_same_v<T, std::string> || std::is_same_v<T, Bytes>) {
    read_word(notation, value);
  } else if constexpr (std::ranges::range<T>) {
    require(notation.kind == Notation::Kind::list, notation);
    for (const Notation& item : notation.items) {
      read_value(item, value.emplace_back());
    }
  } else {
    require(notation.kind == Notation::Kind::record, notation);
    FieldReader reader(notation);
    fields(reader, value);
    reader.finish();
  }
}

} // namespace schema

template <class T> std::string serialise(const T& value) {
  std::string text;
  // One list of fields serves both ways, so it takes values that may be written.
  schema::write_value(text, const_cast<T&>(value));
  return text;
}

template <class T> T deserialise(std::string_view text) {
  T value;
  schema::read_value(parse_notation(text), value);
  return value;
}

} // namespace spardial::detail
