#include "io/graphs/edge_list.hpp"

#include "io/entries/large_integers.hpp"
#include "io/entries/read_target.hpp"
#include "io/graphs/edge_comments.hpp"
#include "io/graphs/edge_lines.hpp"
#include "io/streams/file_limits.hpp"
#include "storage/owned_tensor.hpp"
#include "support/caller.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

namespace spardial::io {
namespace {

bool renumbers(const EdgeListOptions& options) {
  return options.node_names != nullptr ||
         (options.node_numbers != nullptr && !options.keep_numbers);
}

std::string_view renumbering_option() {
  return in_callers_terms(".node_numbers", "--node-map FILE");
}

/// Adds the reverse of each marked edge, unless the file lists that too.
template <class Name>
void add_reverse_edges(EdgeList& list, const std::vector<bool>& is_marked, Name name) {
  struct Link {
    std::int64_t low, high, edge;
  };
  Nodes& starts = list.ends[0];
  Nodes& ends = list.ends[1];
  std::vector<Link> links;
  for (std::int64_t edge = 0; edge < std::ssize(is_marked); ++edge) {
    if (is_marked[edge] && starts[edge] != ends[edge]) {
      links.push_back(
          {std::min(starts[edge], ends[edge]), std::max(starts[edge], ends[edge]), edge});
    }
  }
  if (links.empty()) {
    return;
  }
  const AnyValues values = list.values;
  const auto bytes = [&](const Link& link) {
    return std::string_view(static_cast<const char*>(values.items()[link.edge]),
                            detail::size_of(values.type));
  };
  const auto falls = [&](const Link& link) { return starts[link.edge] == link.high; };
  std::ranges::sort(links, [&](const Link& a, const Link& b) {
    return a.low != b.low || a.high != b.high
               ? std::tie(a.low, a.high) < std::tie(b.low, b.high)
               : std::pair(falls(a), bytes(a)) < std::pair(falls(b), bytes(b));
  });
  for (auto first = links.begin(), last = first; first != links.end(); first = last) {
    last = std::find_if(first, links.end(), [&](const Link& link) {
      return link.low != first->low || link.high != first->high;
    });
    const auto middle = std::find_if(first, last, falls);
    if (list.comments.is_multigraph || middle == first || middle == last) {
      for (const Link& link : std::span(first, last)) {
        starts.push_back(falls(link) ? link.low : link.high);
        ends.push_back(falls(link) ? link.high : link.low);
        list.values.add(values.items()[link.edge]);
      }
    } else if (!std::ranges::equal(first, middle, middle, last, {}, bytes, bytes)) {
      throw ParseError(fmt::format(
          "{}: the graph is undirected, but the two directions between {} and {} differ in weight "
          "or number; list the edge once, or {} and add the transpose",
          list.label, name(first->low), name(first->high),
          in_callers_terms("set .undirected = false", "use --directed")));
    }
  }
}

/// Headings do not return as nodes, and the first edge of a graph nearly always shares one.
void confirm_first_row(const EdgeTable& table, const EdgeList& list, const NodeNames& names,
                       const LineReader& lines) {
  if (table.doubtful_names.empty()) {
    return;
  }
  const bool is_headings = !table.columns.headings.empty();
  const bool returns = std::ranges::any_of(table.doubtful_names, [&](const std::string& name) {
    const std::int64_t node = names.find(name);
    return std::ranges::count(list.ends[0], node) + std::ranges::count(list.ends[1], node) >
           (is_headings ? 0 : 1);
  });
  if (returns == is_headings && std::ssize(list.ends[0]) > (is_headings ? 0 : 1)) {
    lines.fail_at(
        table.doubtful_line,
        fmt::format("the row that starts with {} may be headings or an edge; say which with {}",
                    excerpt(table.doubtful_names[0]),
                    in_callers_terms(".has_headings", "--headings or --no-headings")));
  }
}

/// NA may be a country among names, but among numbers it is a missing value.
void refuse_missing_nodes(const NodeNames& names, const LineReader& lines, std::int64_t line) {
  const std::vector<std::string>& all = names.names();
  const auto numbers = std::ranges::count_if(all, looks_like_number);
  if (line > 0 && numbers > 0 &&
      numbers + std::ranges::count_if(all, marks_missing_value) == std::ssize(all)) {
    lines.fail_at(
        line, fmt::format("the node {} marks a missing value; fill the cell, or delete the line",
                          excerpt(*std::ranges::find_if(all, marks_missing_value))));
  }
}

void make_adjacency_matrix(const EdgeList& list, bool has_gaps) {
  try {
    detail::check_extents(list.label.c_str(), list.target->type, list.extents);
    check_claimed_shape(list.label, list.target->type, list.extents, list.values.size());
  } catch (const LimitError& error) {
    if (!has_gaps) {
      throw;
    }
    throw LimitError(fmt::format("{}; or close the gaps between the nodes' numbers with {}",
                                 error.what(), renumbering_option()));
  }
  make_from_file(list.label, list.extents,
                 std::array{detail::as_array(list.ends[0]), detail::as_array(list.ends[1])},
                 list.values.as_array(), *list.target);
}

} // namespace

void EdgeLists::gather(LineReader& lines, const EdgeListOptions& options,
                       detail::ReadTarget& target) {
  LargeIntegers large(target);
  settle_type(target, 2, detail::ElementType::f64);
  EdgeLines edges(lines, options);
  const GraphComments& comments = edges.table().comments;
  if (comments.is_bipartite && options.undirected == true) {
    lines.fail(
        fmt::format("the graph is bipartite, so an edge has no reverse in its matrix; leave out {}",
                    in_callers_terms(".undirected", "--undirected")));
  }
  EdgeList list{lines.label(), &target, comments, {}, {target.type.element}, comments.nodes};
  const AnyValues one = AnyValues::ones(target.type.element, 1);
  const std::int64_t first_node =
      comments.is_konect && !options.keep_numbers && !renumbers(options) ? 1 : 0;
  std::int64_t first_missing_line = 0;
  const auto node_at = [&](std::size_t end) {
    if (options.node_names != nullptr) {
      const std::string name = edges.node_name(end);
      first_missing_line = first_missing_line == 0 && marks_missing_value(name)
                               ? lines.line_number()
                               : first_missing_line;
      return names_.add(name);
    }
    const std::int64_t node = edges.node_number(end) - first_node;
    if (node < 0) {
      lines.fail(fmt::format("the node is 0, but KONECT counts from 1; to make node k row k, {}",
                             in_callers_terms("set .keep_numbers", "use --keep-numbers")));
    }
    if (!renumbers(options)) {
      if (node == std::numeric_limits<std::int64_t>::max()) {
        lines.fail(
            fmt::format("the node 2^63 - 1 is too large to be a row; renumber the nodes with {}",
                        renumbering_option()));
      }
      list.extents[end] = std::max(list.extents[end], node + 1);
    }
    return node;
  };
  std::vector<bool> is_undirected;
  while (edges.advance()) {
    list.ends[0].push_back(node_at(0));
    list.ends[1].push_back(node_at(1));
    if (const std::string_view value = edges.value(); value.empty()) {
      list.values.add(one.bytes.data());
    } else {
      large.record(value, list.values.size());
      list.values.add_word(value, lines);
    }
    is_undirected.push_back(
        options.undirected.value_or(comments.is_undirected || edges.is_undirected()));
  }
  confirm_first_row(edges.table(), list, names_, lines);
  refuse_missing_nodes(names_, lines, first_missing_line);
  if (auto exact = large.restore(list.values.as_array(), target)) {
    list.values = std::move(*exact);
  }
  add_reverse_edges(list, is_undirected, [&](std::int64_t node) {
    return options.node_names != nullptr ? excerpt(names_.names()[node])
                                         : std::to_string(node + first_node);
  });
  lists_.push_back(std::move(list));
}

void EdgeLists::make_matrices(const EdgeListOptions& options) {
  std::vector<Nodes*> all;
  std::int64_t size = 0;
  for (EdgeList& list : lists_) {
    all.insert(all.end(), {&list.ends.front(), &list.ends.back()});
    size = list.comments.is_bipartite ? size : std::max(size, std::ranges::max(list.extents));
  }
  Nodes numbers;
  std::vector<std::string> names;
  if (options.node_names != nullptr) {
    names = names_.finish(all);
    size = std::ssize(names);
  } else if (renumbers(options)) {
    numbers = close_gaps(all);
    size = std::ssize(numbers);
  }
  for (EdgeList& list : lists_) {
    if (renumbers(options) || !list.comments.is_bipartite) {
      list.extents = {size, size};
    }
    make_adjacency_matrix(list, !renumbers(options));
    list = {};
  }
  if (options.node_numbers != nullptr) {
    *options.node_numbers = std::move(numbers);
  }
  if (options.node_names != nullptr) {
    *options.node_names = std::move(names);
  }
}

} // namespace spardial::io
