#include "report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iostream>

namespace spardial::cli {
namespace {

std::string json_string(std::string_view text) {
  std::string result = "\"";
  for (const char byte : text) {
    if (static_cast<unsigned char>(byte) < ' ' || byte == '"' || byte == '\\') {
      result += fmt::format("\\u{:04x}", static_cast<int>(byte));
    } else {
      result += byte;
    }
  }
  return result + '"';
}

std::string spaced(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return key;
}

} // namespace

void Report::add_text(std::string_view key, std::string_view text) {
  facts_.push_back({std::string(key), std::string(text), json_string(text)});
}

void Report::add_count(std::string_view key, std::int64_t count) {
  facts_.push_back({std::string(key), std::to_string(count), std::to_string(count)});
}

void Report::add_number(std::string_view key, double number) {
  if (std::isfinite(number)) {
    const bool is_long = std::abs(number) >= 1e3 && std::abs(number) < 1e9;
    facts_.push_back({std::string(key),
                      is_long ? fmt::format("{:.0f}", number) : fmt::format("{:.4g}", number),
                      fmt::format("{}", number)});
  } else {
    facts_.push_back({std::string(key), "-", "null"});
  }
}

void Report::add_flag(std::string_view key, bool flag) {
  facts_.push_back({std::string(key), flag ? "yes" : "no", flag ? "true" : "false"});
}

void Report::add_shape(std::string_view key, std::span<const std::int64_t> extents) {
  facts_.push_back({std::string(key), fmt::format("{}", fmt::join(extents, " x ")),
                    fmt::format("[{}]", fmt::join(extents, ", "))});
}

void Report::add_table(std::string_view key, std::span<const Report> rows) {
  std::vector<std::string> lines(1 + rows.size());
  for (std::size_t column = 0; column < rows[0].facts_.size(); ++column) {
    std::vector cells{spaced(rows[0].facts_[column].key)};
    for (const Report& row : rows) {
      cells.push_back(row.facts_[column].text);
    }
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line] += column == 0 ? fmt::format("{:{}}", cells[line], width)
                                 : fmt::format("  {:>{}}", cells[line], width);
    }
  }
  std::vector<std::string> objects(rows.size());
  std::ranges::transform(rows, objects.begin(), &Report::json);
  facts_.push_back({std::string(key), fmt::format("{}", fmt::join(lines, "\n")),
                    fmt::format("[{}]", fmt::join(objects, ", ")), true});
}

std::string Report::json() const {
  std::vector<std::string> members;
  members.reserve(facts_.size());
  for (const Fact& fact : facts_) {
    members.push_back(json_string(fact.key) + ": " + fact.json);
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

void Report::print(bool as_json) const {
  if (as_json) {
    std::cout << json() << '\n';
    return;
  }
  std::size_t width = 0;
  for (const Fact& fact : facts_) {
    width = std::max(width, fact.key.size() + 2);
  }
  for (const Fact& fact : facts_) {
    std::cout << (fact.is_table ? "\n" : fmt::format("{:{}}", spaced(fact.key) + ':', width))
              << fact.text << '\n';
  }
}

} // namespace spardial::cli
