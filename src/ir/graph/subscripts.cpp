#include "ir/graph/subscripts.hpp"

#include <spardial/detail/tensor_type.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace spardial::detail {
namespace {

constexpr char ellipsis = '.';

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string printable(std::string_view text) {
  std::string shown(text.substr(0, 200));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

[[noreturn]] void refuse(std::string_view text, std::size_t position, std::string_view cause) {
  throw ParseError(
      fmt::format("einsum: \"{}\", position {}: {}", printable(text), position, cause));
}

struct Terms {
  std::vector<std::string> inputs{1};
  std::optional<std::string> output;
};

Terms split_terms(std::string_view text) {
  Terms terms;
  std::string letters;
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::string& term = terms.output ? *terms.output : terms.inputs.back();
    const char c = text[at];
    if (is_letter(c) && !terms.output) {
      term += c;
      letters += c;
    } else if (is_letter(c)) {
      if (term.find(c) != std::string::npos) {
        refuse(text, at, fmt::format("'{}' is in the result twice", c));
      }
      if (letters.find(c) == std::string::npos) {
        refuse(text, at, fmt::format("'{}' is in the result, but in no operand", c));
      }
      term += c;
    } else if (c == ',' && !terms.output) {
      terms.inputs.emplace_back();
    } else if (text.substr(at, 2) == "->" && !terms.output) {
      terms.output.emplace();
      at += 1;
    } else if (text.substr(at, 3) == "..." && term.find(ellipsis) == std::string::npos) {
      term += ellipsis;
      at += 2;
    } else if (c != ' ') {
      refuse(text, at,
             fmt::format("unexpected '{}'; write letters, as in \"ij,jk->ik\"",
                         printable(text.substr(at, 1))));
    }
  }
  return terms;
}

std::string unnamed_labels(int count) {
  std::string labels;
  for (; count > 0; --count) {
    labels += static_cast<char>(count);
  }
  return labels;
}

} // namespace

Subscripts parse_subscripts(std::string_view text, std::span<const int> ranks) {
  Terms terms = split_terms(text);
  if (terms.inputs.size() != ranks.size()) {
    refuse(text, std::min(text.find("->"), text.size()),
           fmt::format("it names {} operand{}, but the call has {}", terms.inputs.size(),
                       terms.inputs.size() == 1 ? "" : "s", ranks.size()));
  }
  std::string letters;
  int unnamed = 0;
  for (std::size_t operand = 0; operand < ranks.size(); ++operand) {
    std::string& term = terms.inputs[operand];
    const std::size_t dots = term.find(ellipsis);
    const int named = static_cast<int>(term.size()) - (dots == std::string::npos ? 0 : 1);
    if (dots == std::string::npos ? named != ranks[operand] : named > ranks[operand]) {
      throw ShapeError(fmt::format("einsum: \"{}\" gives operand {} {} indices, but its rank is {}",
                                   printable(text), operand, named, ranks[operand]));
    }
    std::ranges::copy_if(term, std::back_inserter(letters), is_letter);
    if (dots != std::string::npos) {
      term.replace(dots, 1, unnamed_labels(ranks[operand] - named));
      unnamed = std::max(unnamed, ranks[operand] - named);
    }
  }

  std::string output = terms.output.value_or(std::string(1, ellipsis));
  if (!terms.output) {
    std::ranges::sort(letters);
    std::ranges::copy_if(letters, std::back_inserter(output),
                         [&](char c) { return std::ranges::count(letters, c) == 1; });
  }
  if (const std::size_t dots = output.find(ellipsis); dots != std::string::npos) {
    output.replace(dots, 1, unnamed_labels(unnamed));
  } else if (unnamed > 0) {
    refuse(text, text.size(), "an operand has \"...\", but the result has none");
  }
  if (output.size() > max_rank) {
    throw LimitError(fmt::format("einsum: the result of \"{}\" has rank {}, but the limit is {}",
                                 printable(text), output.size(), max_rank));
  }
  return {std::move(terms.inputs), std::move(output)};
}

} // namespace spardial::detail
