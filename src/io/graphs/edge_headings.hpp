// What a heading says of its column in an edge list.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

enum class ColumnRole : std::uint8_t { source, target, weight };

class Heading {
public:
  /// Ranks from here on rest on one word among several, as in "from_station".
  static constexpr int partial_rank = 6;

  explicit Heading(std::string_view text);

  /// How well the heading fits a role. Lower is better.
  [[nodiscard]] std::optional<int> rank(ColumnRole role) const;

  /// The heading in lower case, without punctuation or a unit.
  [[nodiscard]] const std::string& key() const { return key_; }

  [[nodiscard]] bool numbers_edges() const;
  [[nodiscard]] bool is_id() const;
  [[nodiscard]] bool is_time() const;
  [[nodiscard]] bool is_type() const;
  [[nodiscard]] bool has_one_word() const { return words_.size() == 1; }

  /// Whether the heading suggests a weight, as "travel_time" and "type_count" do.
  [[nodiscard]] bool hints_at_weight() const;

private:
  [[nodiscard]] bool has_word(std::string_view list) const;

  std::string key_;
  std::vector<std::string> words_;
};

} // namespace spardial::io
