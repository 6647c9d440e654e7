#include "io/graphs/node_mapping.hpp"

#include "io/text/number_parsing.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

namespace spardial::io {
namespace {

template <class Place> void renumber_nodes(std::span<Nodes* const> lists, Place place) {
  for (Nodes* list : lists) {
    std::ranges::transform(*list, list->begin(), place);
  }
}

} // namespace

Nodes close_gaps(std::span<Nodes* const> lists) {
  std::int64_t count = 0;
  std::int64_t highest = -1;
  for (const Nodes* list : lists) {
    count += std::ssize(*list);
    highest = list->empty() ? highest : std::max(highest, std::ranges::max(*list));
  }
  Nodes numbers;
  // A table is faster, but its size must not follow from one large number.
  if (highest / 2 >= count) {
    for (const Nodes* list : lists) {
      numbers.insert(numbers.end(), list->begin(), list->end());
    }
    std::ranges::sort(numbers);
    numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
    renumber_nodes(lists, [&](std::int64_t node) {
      return std::ranges::lower_bound(numbers, node) - numbers.begin();
    });
    return numbers;
  }
  Nodes places(highest + 1);
  for (const Nodes* list : lists) {
    for (const std::int64_t node : *list) {
      places[node] = 1;
    }
  }
  for (std::int64_t node = 0; node <= highest; ++node) {
    if (std::exchange(places[node], std::ssize(numbers)) != 0) {
      numbers.push_back(node);
    }
  }
  renumber_nodes(lists, [&](std::int64_t node) { return places[node]; });
  return numbers;
}

std::int64_t NodeNames::add(const std::string& name) {
  const auto [known, is_new] = numbers_.try_emplace(name, std::ssize(names_));
  if (is_new) {
    names_.push_back(name);
  }
  return known->second;
}

std::int64_t NodeNames::find(const std::string& name) const {
  const auto known = numbers_.find(name);
  return known == numbers_.end() ? -1 : known->second;
}

std::vector<std::string> NodeNames::finish(std::span<Nodes* const> lists) {
  Nodes values;
  for (const std::string_view name : names_) {
    // A leading zero marks a code, which is another name than the number. pandas writes 7 as 7.0.
    const std::string_view digits = name.substr(0, name.size() - (name.ends_with(".0") ? 2 : 0));
    std::int64_t value = 0;
    if (double real = 0; !try_parse(digits, value)) {
      // R writes 100000 as 1e+05.
      if (name.find("e+") == std::string_view::npos || !try_parse(name, real) || real < 0 ||
          real > 0x1p53 || real != std::trunc(real)) {
        return std::move(names_);
      }
      value = static_cast<std::int64_t>(real);
    }
    if (digits.starts_with('-') || (digits.size() > 1 && digits.starts_with('0'))) {
      return std::move(names_);
    }
    values.push_back(value);
  }
  Nodes* const all = &values;
  const Nodes numbers = close_gaps({&all, 1});
  renumber_nodes(lists, [&](std::int64_t node) { return values[node]; });
  std::vector<std::string> names(numbers.size());
  std::ranges::transform(numbers, names.begin(),
                         [](std::int64_t number) { return std::to_string(number); });
  return names;
}

} // namespace spardial::io
