// Rows for nodes whose numbers have gaps, or which have names.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace spardial::io {

using Nodes = std::vector<std::int64_t>;

/// Numbers the nodes of all lists from 0, in order and without gaps. Returns their old numbers.
Nodes close_gaps(std::span<Nodes* const> lists);

/// Gives each name a number, in the order in which they appear.
class NodeNames {
public:
  std::int64_t add(const std::string& name);

  /// Returns a name's number, or -1 if it has not appeared.
  [[nodiscard]] std::int64_t find(const std::string& name) const;

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// The name of each row. If all names are whole numbers, the lists are renumbered in their order.
  std::vector<std::string> finish(std::span<Nodes* const> lists);

private:
  std::unordered_map<std::string, std::int64_t> numbers_;
  std::vector<std::string> names_;
};

} // namespace spardial::io
