// Reads a METIS graph into its adjacency matrix. After a line of sizes, line k lists the neighbours
// of node k, counted from 1. So an empty line is a node without edges.
#include "io/graphs/metis_reader.hpp"

#include "io/entries/any_values.hpp"
#include "io/entries/entry_lists.hpp"
#include "io/entries/large_integers.hpp"
#include "io/entries/read_target.hpp"
#include "io/text/number_parsing.hpp"
#include "io/text/words.hpp"
#include "support/caller.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

namespace spardial::io {
namespace {

struct MetisHeader {
  std::int64_t nodes = 0;
  std::int64_t edges = 0;
  /// A node's size and weights stand before its neighbours.
  std::int64_t node_numbers = 0;
  bool has_edge_weights = false;
};

MetisHeader read_metis_header(LineReader& lines) {
  std::array<std::string_view, 4> words;
  const std::size_t count = read_words(lines, words);
  std::array<std::int64_t, 4> numbers{0, 0, 0, 1};
  for (std::size_t k = 0; k < std::min(count, words.size()); ++k) {
    numbers[k] = parse_integer(words[k], "size", lines);
  }
  const auto [nodes, edges, flags, weights] = numbers;
  if (count < 2 || count > words.size() || std::ranges::min(numbers) < 0 || flags > 111 ||
      flags % 10 > 1 || flags / 10 % 10 > 1 || weights > 1 << 20) {
    lines.fail("the file does not start as a METIS graph does; write 'nodes edges', and then any "
               "format code, such as 001 for edge weights");
  }
  return {nodes, edges, (flags / 100) + (flags / 10 % 10 * std::max<std::int64_t>(weights, 1)),
          flags % 10 == 1};
}

class MetisGraph {
public:
  MetisGraph(LineReader& lines, detail::ReadTarget& target)
      : lines_(lines), target_(target), header_(read_metis_header(lines)), rows_(header_.nodes),
        cols_(header_.nodes), large_(target) {
    settle_type(target, 2, detail::ElementType::f64);
    values_.type = target.type.element;
  }

  void read() {
    std::vector<std::string_view> words;
    bool is_comment = false;
    for (std::int64_t line = lines_.line_number(); lines_.advance();) {
      const std::string_view text = lines_.line();
      words.resize(split_words(text, {}));
      split_words(text, words);
      // The parts of a long line share its number.
      if (std::exchange(line, lines_.line_number()) != lines_.line_number()) {
        is_comment = words.empty() && !std::ranges::all_of(text, is_blank);
        if (!is_comment) {
          finish_node();
        }
      }
      for (std::size_t k = 0; k < words.size() && !is_comment; ++k) {
        take(words[k]);
      }
    }
    finish_node();
    check_edges();
    if (!header_.has_edge_weights) {
      values_ = AnyValues::ones(values_.type, rows_.size());
    } else if (auto exact = large_.restore(values_.as_array(), target_)) {
      values_ = std::move(*exact);
    }
    make_from_file(lines_.label(), std::array{header_.nodes, header_.nodes},
                   std::array{rows_.as_array(), cols_.as_array()}, values_.as_array(), target_);
  }

private:
  [[noreturn]] void fail(std::string_view cause) const {
    lines_.fail(fmt::format("{}; correct the file or, if it is an edge list, use {}", cause,
                            in_callers_terms("read_edge_list", "--from edges")));
  }

  void finish_node() {
    if (header_.has_edge_weights && values_.size() != cols_.size()) {
      fail(fmt::format("the last neighbour of node {} has no weight", node_ + 1));
    }
    ++node_;
    words_taken_ = 0;
  }

  void take(std::string_view word) {
    if (node_ >= header_.nodes) {
      fail(fmt::format(
          "there are more lines than the {} nodes promised, where an empty line is a node too",
          header_.nodes));
    }
    if (words_taken_++ < header_.node_numbers) {
      parse_value<double>(word, lines_);
    } else if (header_.has_edge_weights && values_.size() != cols_.size()) {
      large_.record(word, values_.size());
      values_.add_word(word, lines_);
    } else {
      const std::int64_t neighbour = parse_integer(word, "neighbour", lines_);
      if (neighbour < 1 || neighbour > header_.nodes) {
        fail(fmt::format("the neighbour {} is not one of the nodes 1 to {}", neighbour,
                         header_.nodes));
      }
      rows_.add(node_);
      cols_.add(neighbour - 1);
    }
  }

  /// Both ends list an edge, so the hashes of the two triangles cancel.
  void check_edges() const {
    std::uint64_t balance = 0;
    std::uint64_t weight_balance = 0;
    std::int64_t loops = 0;
    for (std::int64_t k = 0; k < rows_.size(); ++k) {
      const std::array ends{std::min(rows_[k], cols_[k]), std::max(rows_[k], cols_[k])};
      const std::size_t hash =
          std::hash<std::string_view>()({reinterpret_cast<const char*>(ends.data()), sizeof ends});
      loops += rows_[k] == cols_[k] ? 1 : 0;
      balance += (rows_[k] < cols_[k] ? hash : 0) - (rows_[k] > cols_[k] ? hash : 0);
      if (header_.has_edge_weights && rows_[k] != cols_[k]) {
        const std::size_t weighted =
            (hash | 1) * std::hash<std::string_view>()(
                             {static_cast<const char*>(values_.items()[k]),
                              static_cast<std::size_t>(detail::size_of(values_.type))});
        weight_balance += rows_[k] < cols_[k] ? weighted : 0 - weighted;
      }
    }
    // Writers differ in whether they count a loop as an edge, half of one, or none.
    const std::int64_t pairs = (rows_.size() - loops) / 2;
    if (header_.edges < pairs || header_.edges > pairs + loops) {
      fail(fmt::format(
          "the file ends with {} edges promised, each listed at both ends, but {} neighbours found",
          header_.edges, rows_.size()));
    }
    if (balance != 0) {
      fail("an edge is listed at only one of its ends");
    }
    if (weight_balance != 0) {
      fail("an edge has different weights at its two ends");
    }
    // A writer that only joins its lines leaves no trace of an empty last one.
    if (node_ + 1 < header_.nodes) {
      fail(fmt::format("the file ends with {} nodes promised but lines for {}, where a node "
                       "without edges needs an empty line",
                       header_.nodes, node_));
    }
  }

  LineReader& lines_;
  detail::ReadTarget& target_;
  MetisHeader header_;
  CoordinateList rows_;
  CoordinateList cols_;
  AnyValues values_;
  LargeIntegers large_;
  std::int64_t node_ = -1;
  std::int64_t words_taken_ = 0;
};

} // namespace

void read_metis(LineReader& lines, detail::ReadTarget& target) {
  lines.allow_long_lines();
  MetisGraph(lines, target).read();
}

} // namespace spardial::io
