#include "io/graphs/edge_headings.hpp"

#include "io/graphs/cells.hpp"
#include "io/text/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>

namespace spardial::io {
namespace {

/// Lists of words, separated by blanks. A heading in an earlier list wins.
using Vocabulary = std::array<std::string_view, 3>;

constexpr Vocabulary source_words{
    " source src from ", " start origin sender citing follower u i row 1 quelle von origen "};
constexpr Vocabulary target_words{
    " target tgt trg dst dest destination to ",
    " end sink receiver recipient cited followee j col column 2 ziel nach destino ", " v "};
constexpr Vocabulary weight_words{
    " weight weights edgeweight wt w ",
    " value values val data sign rating score count freq frequency cost similarity probability "
    "distance length capacity strength amount gewicht poids peso "};
constexpr std::string_view id_words = " id ids no nr key index idx uuid node vertex ";

bool is_among(std::string_view words, std::string_view word) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

/// Words end at punctuation, and where a capital or a digit follows a small letter.
std::vector<std::string> words_of_heading(std::string_view text) {
  std::vector<std::string> words;
  const auto is_small = [](char byte) { return byte >= 'a' && byte <= 'z'; };
  bool is_inside = false;
  for (char previous = 0; const char byte : text) {
    const bool is_kept = static_cast<unsigned char>(byte) >= 128 || is_small(lower_case(byte)) ||
                         (byte >= '0' && byte <= '9');
    if (is_kept) {
      if (!is_inside ||
          (is_small(previous) && !is_small(byte) && static_cast<unsigned char>(byte) < 128)) {
        words.emplace_back();
      }
      words.back() += lower_case(byte);
    }
    is_inside = is_kept;
    previous = byte;
  }
  return words;
}

std::string_view without_fillers(std::string_view key) {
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
  return key;
}

} // namespace

Heading::Heading(std::string_view text) {
  if (looks_like_number(text)) {
    key_ = "number";
    return;
  }
  // Neo4j writes "id:START_ID(Person)" and "cost:int".
  text = text.substr(0, text.find('('));
  const std::string_view tag = text.substr(std::min(text.rfind(':'), text.size()));
  text = spells(tag, ":start_id") ? "source" : spells(tag, ":end_id") ? "target" : text;
  words_ = words_of_heading(text.substr(0, text.find(':', 1)));
  for (const std::string& word : words_) {
    key_ += word;
  }
}

std::optional<int> Heading::rank(ColumnRole role) const {
  if (looks_like_number(key_)) {
    return std::nullopt;
  }
  const Vocabulary& words = role == ColumnRole::source   ? source_words
                            : role == ColumnRole::target ? target_words
                                                         : weight_words;
  // "source_node_id" is as good as "source", and "source_name" a little worse.
  const bool is_name = key_.ends_with("name") || key_.ends_with("label");
  for (int list = 0; list < std::ssize(words); ++list) {
    if (is_among(words[list], without_fillers(key_))) {
      return (2 * list) + (is_name ? 1 : 0);
    }
  }
  const auto mentions = [this](const Vocabulary& end) {
    // Short words, and those for a matrix's axes, also number columns, as in "column_1".
    return std::ranges::any_of(words_, [&](const std::string& word) {
      return word.size() > 1 && !is_among(" row col column ", word) &&
             (is_among(end[0], word) || is_among(end[1], word));
    });
  };
  if (role == ColumnRole::weight || is_time() || is_type() || !mentions(words) ||
      mentions(role == ColumnRole::source ? target_words : source_words)) {
    return std::nullopt;
  }
  return partial_rank + (is_name ? 1 : is_id() ? 0 : 2);
}

bool Heading::has_word(std::string_view list) const {
  return is_among(list, key_) || std::ranges::any_of(words_, [list](const std::string& word) {
           return word.size() > 1 && is_among(list, word);
         });
}

bool Heading::numbers_edges() const {
  return key_.empty() || is_among(" id edge edgeid eid index unnamed no nr rowid key ", key_) ||
         (words_.size() == 2 && is_id() && is_among(" edge link arc rel relation ", words_[0]) &&
          !has_word(" node vertex "));
}

bool Heading::is_id() const { return has_word(id_words); }

bool Heading::is_time() const {
  return has_word(" time timestamp unixts unixtime epoch ts t date datetime year month week day "
                  "hour created updated since ") ||
         (words_.size() > 1 && is_among(" at on ", words_.back()));
}

bool Heading::is_type() const {
  return has_word(" type kind label layer class category relation group color colour ");
}

bool Heading::hints_at_weight() const {
  return has_word(weight_words[0]) || has_word(weight_words[1]) ||
         has_word(" travel duration total mean avg average num per ");
}

} // namespace spardial::io
