#include "indices.hpp"

#include <spardial/error.hpp>

#include <algorithm>
#include <iterator>

namespace spardial::cli {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

} // namespace

Indices split_indices(std::string_view subscripts) {
  if (subscripts.find("...") != std::string_view::npos) {
    throw ParseError("\"...\" leaves the ranks unknown; write a letter for each index");
  }
  Indices indices{{""}, ""};
  const std::size_t arrow = subscripts.find("->");
  for (const char c : subscripts.substr(0, arrow)) {
    if (c == ',') {
      indices.operands.emplace_back();
    } else if (is_letter(c)) {
      indices.operands.back() += c;
    }
  }
  if (arrow != std::string_view::npos) {
    std::ranges::copy_if(subscripts.substr(arrow), std::back_inserter(indices.result), is_letter);
  } else {
    std::ranges::copy_if(subscripts, std::back_inserter(indices.result), [&](char c) {
      return is_letter(c) && std::ranges::count(subscripts, c) == 1;
    });
    std::ranges::sort(indices.result);
  }
  return indices;
}

} // namespace spardial::cli
