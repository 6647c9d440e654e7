#include "io/graphs/edge_columns.hpp"

#include "io/graphs/column_contents.hpp"
#include "io/graphs/edge_headings.hpp"
#include "io/text/number_parsing.hpp"
#include "support/caller.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace spardial::io {
namespace {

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
    const bool is_untold = !source && !target;
    source = source ? source : headed(ColumnRole::source);
    target = target ? target : headed(ColumnRole::target);
    if (!source || !target) {
      choose_nodes_by_place(source, target);
    } else if (is_untold && has_rival_nodes(*source, *target)) {
      fail_on_headings();
    }
    if (!weight && !options_.pattern && headings_.empty()) {
      if (!free_.empty() && (!is_told || (width == 3 && free_[0] == 2))) {
        weight = take(free_[0]);
      }
    } else if (!weight && !options_.pattern) {
      weight = headed(ColumnRole::weight);
      weight = weight ? weight : unknown_weight(std::min(source.value_or(0), target.value_or(1)));
    }
    EdgeColumns columns{source.value_or(0),
                        target.value_or(1),
                        options_.pattern ? std::nullopt : weight,
                        {},
                        headings_};
    for (const std::size_t column : free_) {
      columns.direction = heading(column).key() == "type" ? column : columns.direction;
    }
    return columns;
  }

private:
  [[noreturn]] void fail_on_nodes(std::string_view cause) const {
    lines_.fail_at(line_, fmt::format("{}; name the nodes' columns with {}", cause,
                                      in_callers_terms(".source_column and .target_column",
                                                       "--source-column and --target-column")));
  }

  [[noreturn]] void fail_on_headings() const {
    fail_on_nodes(
        fmt::format("the headings {} do not tell which columns hold the nodes", listed_headings()));
  }

  [[noreturn]] void fail_on_weight(std::string_view cause) const {
    lines_.fail_at(line_, fmt::format("{}; choose with {}", cause,
                                      in_callers_terms(".weight_column, or set .pattern",
                                                       "--weight-column, or use --unweighted")));
  }

  [[nodiscard]] Heading heading(std::size_t column) const {
    return Heading(column < headings_.size() ? headings_[column] : "");
  }

  [[nodiscard]] ColumnContents contents(std::size_t column) const {
    return contents_of_column(edges_, column);
  }

  [[nodiscard]] std::string listed_headings() const {
    return excerpt(fmt::format("{}", fmt::join(headings_, ", ")));
  }

  /// R gives its row names no heading, and quotes them as it does the headings.
  void take_headings(const TableRow& headings) {
    if (!headings.empty() && !edges_.empty() && edges_[0].size() == headings.size() + 1) {
      const Cell& first = edges_[0][0];
      if (first.is_quoted && headings[0].is_quoted && looks_like_number(first.text)) {
        headings_.emplace_back();
      } else if (!options_.pattern || first.is_quoted || contents(0).rises) {
        lines_.fail_at(line_,
                       fmt::format("there are {} headings above {} columns, so the first may hold "
                                   "row names or the last weights; give each column a heading",
                                   headings.size(), edges_[0].size()));
      }
    }
    for (const Cell& cell : headings) {
      headings_.push_back(unescaped(cell));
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
        try_parse(name, number) && std::ranges::count(free_, number - 1) > 0) {
      return take(number - 1);
    }
    lines_.fail_at(
        line_,
        fmt::format("there is no column {}; give its number, from 1, or one of the headings {}",
                    excerpt(name), listed_headings()));
  }

  std::optional<std::size_t> headed(ColumnRole role) {
    const bool is_node = role != ColumnRole::weight;
    std::vector<std::pair<int, std::size_t>> found;
    for (const std::size_t column : free_) {
      if (const auto rank = heading(column).rank(role)) {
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
      fail_on_weight(cause);
    }
    return found.empty() ? std::nullopt : std::optional(take(found[0].second));
  }

  /// A type in the first two columns may be a node, as in "group_id,user_id".
  [[nodiscard]] bool is_weight_or_attribute(std::size_t column) const {
    const Heading name = heading(column);
    return name.rank(ColumnRole::weight) || name.is_time() ||
           (name.is_type() && (name.has_one_word() || column > 1));
  }

  /// "start" and "end" may be times, and "source_port" an attribute of a node in another column.
  [[nodiscard]] bool has_rival_nodes(std::size_t source, std::size_t target) const {
    const auto is_partial = [this](std::size_t column, ColumnRole role) {
      return heading(column).rank(role).value_or(0) >= Heading::partial_rank;
    };
    const bool has_partial_source = is_partial(source, ColumnRole::source);
    if (has_partial_source != is_partial(target, ColumnRole::target) &&
        std::ranges::any_of(free_, [&](std::size_t column) {
          return is_partial(column, has_partial_source ? ColumnRole::target : ColumnRole::source);
        })) {
      return true;
    }
    const Heading name = heading(source);
    if (name.key() != "start" && (!has_partial_source || name.is_id())) {
      return false;
    }
    const auto has_pair_of = [this](CellKind kind) {
      return std::ranges::count_if(free_, [&](std::size_t column) {
               return !heading(column).numbers_edges() && !is_weight_or_attribute(column) &&
                      contents(column).kind == kind;
             }) > 1;
    };
    return has_pair_of(CellKind::whole) || has_pair_of(CellKind::text);
  }

  void choose_nodes_by_place(std::optional<std::size_t>& source,
                             std::optional<std::size_t>& target) {
    const std::size_t needed = source || target ? 1 : 2;
    std::vector<std::size_t> candidates = free_;
    if (!headings_.empty()) {
      const auto leave_out = [&](auto is_other) {
        if (candidates.size() >=
            needed + static_cast<std::size_t>(std::ranges::count_if(candidates, is_other))) {
          std::erase_if(candidates, is_other);
        }
      };
      leave_out([this](std::size_t column) { return is_weight_or_attribute(column); });
      // A column headed "id" may also hold the sources.
      const bool has_doubtful_id = needed == 2 && candidates.size() > 2 &&
                                   heading(candidates[0]).key() == "id" &&
                                   !contents(candidates[0]).counts_rows;
      leave_out([this](std::size_t column) { return heading(column).numbers_edges(); });
      if (candidates.size() < needed || has_doubtful_id ||
          (needed == 2 ? !starts_with_nodes(candidates)
                       : !is_other_node(candidates, source, target))) {
        fail_on_headings();
      }
    }
    if (candidates.size() >= needed) {
      source = source ? source : take(candidates[0]);
      target = target ? target : take(candidates[needed - 1]);
    }
  }

  /// If the third column is like the second, they may be the nodes, and the first an edge's id.
  [[nodiscard]] bool starts_with_nodes(std::span<const std::size_t> columns) const {
    const CellKind second = contents(columns[1]).kind;
    const bool has_passed_over = columns[1] > 1 && !heading(0).numbers_edges();
    return (columns.size() <= 3 || options_.pattern) &&
           (columns.size() == 2 || edges_.empty() || contents(columns[2]).kind != second) &&
           (!has_passed_over || contents(columns[0]).kind == second);
  }

  /// One known heading is too little to reverse the usual order.
  [[nodiscard]] bool is_other_node(std::span<const std::size_t> columns,
                                   std::optional<std::size_t> source,
                                   std::optional<std::size_t> target) const {
    return columns.size() == 1 && (!(options_.source_column + options_.target_column).empty() ||
                                   (heading(columns[0]).key() != "weight" &&
                                    source.value_or(columns[0]) <= target.value_or(columns[0])));
  }

  /// Whether a column holds numbers that are not clearly ids, times or types.
  [[nodiscard]] bool may_hold_weights(std::size_t column, std::size_t first_node) const {
    const Heading name = heading(column);
    const ColumnContents cells = contents(column);
    if (!cells.has_numbers || name.numbers_edges() || name.key() == "start" ||
        name.key() == "end") {
      return false;
    }
    const bool means_other =
        name.is_id() || name.is_time() || name.is_type() || (column < first_node && cells.rises);
    return name.hints_at_weight() || !means_other;
  }

  /// A lone column of numbers is the weight. Several of whole numbers are only attributes.
  std::optional<std::size_t> unknown_weight(std::size_t first_node) {
    std::vector<std::size_t> columns = free_;
    std::erase_if(columns,
                  [&](std::size_t column) { return !may_hold_weights(column, first_node); });
    for (const std::size_t column : columns) {
      const Heading name = heading(column);
      const ColumnContents cells = contents(column);
      const bool is_whole = cells.kind == CellKind::whole;
      // Only its meaning tells "paid" from "txid".
      const bool may_be_id = is_whole && (column < first_node || name.key().ends_with("id"));
      if (columns.size() > 1 ? cells.kind == CellKind::fraction || name.hints_at_weight()
                             : may_be_id || cells.may_be_times || name.is_id() || name.is_time() ||
                                   name.is_type()) {
        fail_on_weight(fmt::format("the column {} may or may not hold the weights",
                                   excerpt(headings_[column])));
      }
    }
    return columns.size() == 1 ? std::optional(take(columns[0])) : std::nullopt;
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

bool names_both_nodes(const TableRow& row, const EdgeListOptions& options, HeadingMatch match) {
  const auto has = [&](ColumnRole role, const std::string& name) {
    return std::ranges::any_of(row, [&](const Cell& cell) {
      if (!name.empty() && !looks_like_number(name)) {
        return cell.text == name;
      }
      // A word in a phrase proves nothing, since titles and names are phrases too.
      const bool takes_word =
          match == HeadingMatch::word && cell.text.find(' ') == std::string_view::npos;
      const std::optional<int> rank = Heading(cell.text).rank(role);
      return rank && (takes_word || *rank < Heading::partial_rank);
    });
  };
  return has(ColumnRole::source, options.source_column) &&
         has(ColumnRole::target, options.target_column);
}

EdgeColumns choose_columns(const TableRow& headings, std::span<const TableRow> edges,
                           const EdgeListOptions& options, const LineReader& lines,
                           std::int64_t line) {
  return ColumnChoice(edges, options, lines, line).choose(headings);
}

} // namespace spardial::io
