// A symmetric file may store each pair of entries in either triangle, but a pair that it stores in
// both would count twice.
#pragma once

#include "io/entries/entry_lists.hpp"
#include "io/text/line_reader.hpp"

#include <cstdint>
#include <string_view>
#include <vector>

namespace spardial::io {

class MirroredPairCheck {
public:
  /// Takes the reader's lists, in which each entry off the diagonal is followed by its mirror
  /// image.
  MirroredPairCheck(const CoordinateList& rows, const CoordinateList& cols)
      : rows_(rows), cols_(cols) {}

  /// Records an entry off the diagonal. Call it before the entry joins the lists.
  void add(std::int64_t row, std::int64_t col, std::int64_t line);

  /// Records a block of entries. Returns false, and records nothing, if the file would then have
  /// entries in both triangles.
  bool add_if_in_one_triangle(bool has_upper, bool has_lower);

  /// Throws ParseError if a pair was stored in both triangles.
  void finish(const LineReader& lines, std::string_view symmetry);

private:
  struct Entry {
    std::int64_t low;
    std::int64_t high;
    std::int64_t line;
    bool is_upper;
  };

  void record(std::int64_t row, std::int64_t col, std::int64_t line);

  const CoordinateList& rows_;
  const CoordinateList& cols_;
  bool has_upper_ = false;
  bool has_lower_ = false;
  /// This list is empty while the file keeps to one triangle, as nearly all do.
  std::vector<Entry> entries_;
};

} // namespace spardial::io
