// Named facts, printed for people or as JSON.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::cli {

/// A key is in snake case. For people, its underscores become spaces.
class Report {
public:
  void add_text(std::string_view key, std::string_view text);
  void add_count(std::string_view key, std::int64_t count);
  /// One that is not finite is absent: "-", or null.
  void add_number(std::string_view key, double number);
  void add_flag(std::string_view key, bool flag);
  void add_shape(std::string_view key, std::span<const std::int64_t> extents);
  /// At least one row, all with the same keys.
  void add_table(std::string_view key, std::span<const Report> rows);

  /// To standard output. JSON is one object on one line.
  void print(bool as_json) const;

private:
  struct Fact {
    std::string key;
    std::string text;
    std::string json;
    bool is_table = false;
  };

  [[nodiscard]] std::string json() const;

  std::vector<Fact> facts_;
};

} // namespace spardial::cli
