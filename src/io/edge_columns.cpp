#include "io/edge_columns.hpp"

#include "io/caller.hpp"
#include "io/messages.hpp"
#include "io/number_parsing.hpp"
#include "io/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace spardial::io {
namespace {

/// Words between blanks. A heading in an earlier list wins.
using Vocabulary = std::array<std::string_view, 3>;

constexpr Vocabulary source_words{
    " source src from ", " start origin sender citing follower u i row 1 quelle von origen "};
constexpr Vocabulary target_words{
    " target tgt trg dst dest destination to ",
    " end sink receiver recipient cited followee j col column 2 ziel nach destino ", " v "};
constexpr Vocabulary weight_words{
    " weight weights edgeweight wt w ",
    " value values val data sign rating score count freq frequency cost "
    "distance length capacity strength amount gewicht poids peso "};
constexpr std::string_view serial_words = " id edge edgeid eid index unnamed no nr rowid key ";
constexpr std::string_view attribute_words =
    " time timestamp unixts ts t date datetime year type label layer class "
    "category relation group color colour ";

bool is_among(std::string_view words, std::string_view word) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

/// In lower case, without punctuation or a unit. Neo4j writes "id:START_ID(Person)" and "cost:int".
std::string heading_key(std::string_view heading) {
  std::string key(heading.substr(0, heading.find('(')));
  std::ranges::transform(key, key.begin(), lower_case);
  if (key.ends_with(":start_id") || key.ends_with(":end_id")) {
    return key.ends_with(":start_id") ? "source" : "target";
  }
  key.resize(std::min(key.find(':', 1), key.size()));
  std::erase_if(key, [](char byte) {
    return static_cast<unsigned char>(byte) < 128 && (byte < 'a' || byte > 'z') &&
           (byte < '0' || byte > '9');
  });
  return key;
}

/// Lower is better. "source_node_id" is as good as "source", and "source_name" a little worse.
std::optional<int> heading_rank(std::string_view heading, const Vocabulary& words) {
  if (looks_like_number(heading)) {
    return std::nullopt;
  }
  const std::string whole = heading_key(heading);
  std::string_view key = whole;
  const int penalty = key.ends_with("name") || key.ends_with("label") ? 1 : 0;
  for (const std::string_view filler :
       {"name", "label", "index", "idx", "id", "node", "vertex", "user", "id"}) {
    if (key.size() > filler.size() && key.ends_with(filler)) {
      key.remove_suffix(filler.size());
    }
  }
  for (const std::string_view filler : {"node", "vertex", "id"}) {
    if (key.size() > filler.size() && key.starts_with(filler)) {
      key.remove_prefix(filler.size());
    }
  }
  for (int list = 0; list < std::ssize(words); ++list) {
    if (is_among(words[list], key)) {
      return (2 * list) + penalty;
    }
  }
  return std::nullopt;
}

class ColumnChoice {
public:
  ColumnChoice(std::span<const TableRow> edges, const EdgeListOptions& options,
               const LineReader& lines, std::int64_t line)
      : edges_(edges), options_(options), lines_(lines), line_(line) {}

  EdgeColumns choose(const TableRow& headings) {
    take_headings(headings);
    const std::size_t width = !headings.empty() ? headings_.size()
                              : edges_.empty()  ? 2
                                                : edges_[0].size();
    for (std::size_t column = 0; column < width; ++column) {
      free_.push_back(column);
    }
    std::optional<std::size_t> source = named(options_.source_column);
    std::optional<std::size_t> target = named(options_.target_column);
    std::optional<std::size_t> weight = named(options_.weight_column);
    const bool is_told = source && target;
    source = source ? source : headed(source_words, true);
    target = target ? target : headed(target_words, true);
    if (!source || !target) {
      choose_nodes_by_place(source, target);
    }
    if (!weight && !options_.pattern) {
      weight = headed(weight_words, false);
      weight = weight || is_told ? weight : third_column();
    }
    EdgeColumns columns{source.value_or(0),
                        target.value_or(1),
                        options_.pattern ? std::nullopt : weight,
                        {},
                        headings_};
    for (const std::size_t column : free_) {
      columns.direction = key_of(column) == "type" ? column : columns.direction;
    }
    return columns;
  }

private:
  [[noreturn]] void fail_on_nodes(std::string_view cause) const {
    lines_.fail_at(line_, fmt::format("{}; name the nodes' columns with {}", cause,
                                      in_callers_terms(".source_column and .target_column",
                                                       "--source-column and --target-column")));
  }

  [[nodiscard]] std::string key_of(std::size_t column) const {
    return column < headings_.size() ? heading_key(headings_[column]) : "";
  }

  [[nodiscard]] std::string listed_headings() const {
    return excerpt(fmt::format("{}", fmt::join(headings_, ", ")));
  }

  /// Whether a column holds 0, 1, 2, ... or 1, 2, 3, ...
  [[nodiscard]] bool counts_rows(std::size_t column) const {
    const auto counts_from = [&](std::size_t next) {
      return std::ranges::all_of(edges_, [&](const TableRow& row) {
        return column < row.size() && row[column].text == std::to_string(next++);
      });
    };
    return counts_from(0) || counts_from(1);
  }

  /// R gives its row names no heading.
  void take_headings(const TableRow& headings) {
    if (!headings.empty() && !edges_.empty() && edges_[0].size() == headings.size() + 1) {
      if (edges_[0][0].is_quoted || counts_rows(0)) {
        headings_.emplace_back();
      } else if (!options_.pattern) {
        lines_.fail_at(line_,
                       fmt::format("there are {} headings above {} columns, so the first may hold "
                                   "row names or the last weights; give each column a heading",
                                   headings.size(), edges_[0].size()));
      }
    }
    for (const Cell& heading : headings) {
      headings_.push_back(unescaped(heading));
    }
  }

  std::size_t take(std::size_t column) {
    std::erase(free_, column);
    return column;
  }

  std::optional<std::size_t> named(const std::string& name) {
    if (name.empty()) {
      return std::nullopt;
    }
    if (const auto found = std::ranges::find(headings_, name); found != headings_.end()) {
      return take(found - headings_.begin());
    }
    if (std::size_t number = 0;
        parse_plainly(name, number) && std::ranges::count(free_, number - 1) > 0) {
      return take(number - 1);
    }
    lines_.fail_at(
        line_,
        fmt::format("there is no column {}; give its number, from 1, or one of the headings {}",
                    excerpt(name), listed_headings()));
  }

  std::optional<std::size_t> headed(const Vocabulary& words, bool is_node) {
    std::vector<std::pair<int, std::size_t>> found;
    for (const std::size_t column : free_) {
      if (const auto rank =
              column < headings_.size() ? heading_rank(headings_[column], words) : std::nullopt) {
        found.emplace_back(*rank, column);
      }
    }
    std::ranges::sort(found);
    if (found.size() > 1 && found[0].first == found[1].first) {
      const std::string cause = fmt::format(
          "the columns {} and {} could each be {}", excerpt(headings_[found[0].second]),
          excerpt(headings_[found[1].second]), is_node ? "the same end of an edge" : "the weight");
      if (is_node) {
        fail_on_nodes(cause);
      }
      lines_.fail_at(line_, fmt::format("{}; choose with {}", cause,
                                        in_callers_terms(".weight_column, or set .pattern",
                                                         "--weight-column, or use --unweighted")));
    }
    return found.empty() ? std::nullopt : std::optional(take(found[0].second));
  }

  [[nodiscard]] bool is_serial(std::size_t column) const {
    return column < headings_.size() &&
           (headings_[column].empty() || is_among(serial_words, key_of(column)));
  }

  [[nodiscard]] bool is_weight_or_attribute(std::size_t column) const {
    return column < headings_.size() && (heading_rank(headings_[column], weight_words) ||
                                         is_among(attribute_words, key_of(column)));
  }

  void choose_nodes_by_place(std::optional<std::size_t>& source,
                             std::optional<std::size_t>& target) {
    const std::size_t needed = source || target ? 1 : 2;
    std::vector<std::size_t> candidates = free_;
    const auto leave_out = [&](auto is_other) {
      if (candidates.size() >=
          needed + static_cast<std::size_t>(std::ranges::count_if(candidates, is_other))) {
        std::erase_if(candidates, is_other);
      }
    };
    leave_out([this](std::size_t column) { return is_weight_or_attribute(column); });
    // A column headed "id" may also hold the sources.
    const bool has_doubtful_id = needed == 2 && candidates.size() > 2 &&
                                 key_of(candidates[0]) == "id" && !counts_rows(candidates[0]);
    leave_out([this](std::size_t column) { return is_serial(column); });
    if (!headings_.empty()) {
      const auto has_whole_third = [&](const TableRow& row) {
        return candidates[2] < row.size() &&
               row[candidates[2]].text.find_first_of(".,") == std::string_view::npos;
      };
      // A first column that counts the rows may be the edges' own numbers.
      const bool is_doubtful = candidates.size() > 2 && edges_.size() > 1 &&
                               counts_rows(candidates[0]) &&
                               std::ranges::all_of(edges_, has_whole_third);
      // One known heading is too little to reverse the usual order.
      const bool is_unmatched =
          needed == 1 && (candidates.size() != 1 || key_of(candidates[0]) == "weight" ||
                          source.value_or(candidates[0]) > target.value_or(candidates[0]));
      const bool is_told = needed == 1 && candidates.size() == 1 &&
                           !(options_.source_column + options_.target_column).empty();
      if (candidates.size() < needed || is_doubtful || has_doubtful_id ||
          (is_unmatched && !is_told) || (candidates.size() > 3 && !options_.pattern)) {
        fail_on_nodes(fmt::format("the headings {} do not tell which columns hold the nodes",
                                  listed_headings()));
      }
    }
    if (candidates.size() >= needed) {
      source = source ? source : take(candidates[0]);
      target = target ? target : take(candidates[needed - 1]);
    }
  }

  /// A lone column behind the nodes is their weight, unless it is plainly something else.
  std::optional<std::size_t> third_column() {
    if (headings_.empty()) {
      return free_.empty() ? std::nullopt : std::optional(take(free_[0]));
    }
    std::erase_if(free_, [this](std::size_t column) { return headings_[column].empty(); });
    if (free_.size() != 1 || free_[0] + 1 != headings_.size() || is_serial(free_[0]) ||
        is_weight_or_attribute(free_[0]) || key_of(free_[0]).ends_with("id")) {
      return std::nullopt;
    }
    const std::size_t column = free_[0];
    const bool has_number = std::ranges::any_of(edges_, [column](const TableRow& row) {
      return column < row.size() && looks_like_number(row[column].text);
    });
    return has_number ? std::optional(take(column)) : std::nullopt;
  }

  std::span<const TableRow> edges_;
  const EdgeListOptions& options_;
  const LineReader& lines_;
  std::int64_t line_;
  std::vector<std::string> headings_;
  /// The columns that have no role yet.
  std::vector<std::size_t> free_;
};

} // namespace

bool names_both_nodes(const TableRow& row, const EdgeListOptions& options) {
  const auto has = [&](const Vocabulary& words, const std::string& name) {
    return std::ranges::any_of(row, [&](const Cell& cell) {
      return !name.empty() && !looks_like_number(name) ? cell.text == name
                                                       : heading_rank(cell.text, words).has_value();
    });
  };
  return has(source_words, options.source_column) && has(target_words, options.target_column);
}

EdgeColumns choose_columns(const TableRow& headings, std::span<const TableRow> edges,
                           const EdgeListOptions& options, const LineReader& lines,
                           std::int64_t line) {
  return ColumnChoice(edges, options, lines, line).choose(headings);
}

} // namespace spardial::io
