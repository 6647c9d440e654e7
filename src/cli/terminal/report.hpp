// Named values, printed as aligned text or as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace spardial::cli {

/// Keys are in snake case. In text, their underscores become spaces.
class Report {
public:
  void add_text(std::string_view key, std::string_view text);
  void add_count(std::string_view key, std::int64_t count);
  /// A number that is not finite is printed as "-", or as null in JSON.
  void add_number(std::string_view key, double number);
  void add_flag(std::string_view key, bool flag);
  void add_shape(std::string_view key, std::span<const std::int64_t> extents);
  /// A table needs at least one row, and all its rows have the same keys.
  void add_table(std::string_view key, std::span<const Report> rows);

  /// Prints to standard output. JSON is one object on one line, in which bytes that are not UTF-8
  /// become U+FFFD.
  void print(bool as_json) const;

private:
  struct Field {
    std::string key;
    std::string text;
    std::variant<std::string, std::int64_t, double, bool, std::vector<std::int64_t>> value{};
    /// A table has rows in place of a value.
    std::vector<Report> rows{};
  };

  [[nodiscard]] nlohmann::ordered_json json() const;

  std::vector<Field> fields_;
};

} // namespace spardial::cli
