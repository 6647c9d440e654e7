#include "report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>

namespace spardial::cli {
namespace {

std::string spaced(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return key;
}

} // namespace

void Report::add_text(std::string_view key, std::string_view text) {
  fields_.push_back({std::string(key), std::string(text), std::string(text)});
}

void Report::add_count(std::string_view key, std::int64_t count) {
  fields_.push_back({std::string(key), std::to_string(count), count});
}

void Report::add_number(std::string_view key, double number) {
  const bool is_long = std::abs(number) >= 1e3 && std::abs(number) < 1e9;
  const std::string text = is_long ? fmt::format("{:.0f}", number) : fmt::format("{:.4g}", number);
  fields_.push_back({std::string(key), std::isfinite(number) ? text : "-", number});
}

void Report::add_flag(std::string_view key, bool flag) {
  fields_.push_back({std::string(key), flag ? "yes" : "no", flag});
}

void Report::add_shape(std::string_view key, std::span<const std::int64_t> extents) {
  fields_.push_back({std::string(key), fmt::format("{}", fmt::join(extents, " x ")),
                     std::vector(extents.begin(), extents.end())});
}

void Report::add_table(std::string_view key, std::span<const Report> rows) {
  std::vector<std::string> lines(1 + rows.size());
  for (std::size_t column = 0; column < rows[0].fields_.size(); ++column) {
    std::vector cells{spaced(rows[0].fields_[column].key)};
    for (const Report& row : rows) {
      cells.push_back(row.fields_[column].text);
    }
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line] += column == 0 ? fmt::format("{:{}}", cells[line], width)
                                 : fmt::format("  {:>{}}", cells[line], width);
    }
  }
  fields_.push_back({std::string(key),
                     fmt::format("{}", fmt::join(lines, "\n")),
                     {},
                     std::vector<Report>(rows.begin(), rows.end())});
}

nlohmann::ordered_json Report::json() const {
  auto object = nlohmann::ordered_json::object();
  for (const Field& field : fields_) {
    nlohmann::ordered_json& member = object[field.key];
    if (field.rows.empty()) {
      std::visit([&](const auto& value) { member = value; }, field.value);
    }
    for (const Report& row : field.rows) {
      member.push_back(row.json());
    }
  }
  return object;
}

void Report::print(bool as_json) const {
  if (as_json) {
    std::cout << json().dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
    return;
  }
  std::size_t width = 0;
  for (const Field& field : fields_) {
    width = std::max(width, field.key.size() + 2);
  }
  for (const Field& field : fields_) {
    std::cout << (field.rows.empty() ? fmt::format("{:{}}", spaced(field.key) + ':', width) : "\n")
              << field.text << '\n';
  }
}

} // namespace spardial::cli
