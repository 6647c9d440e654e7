#include "storage/packing/group_values.hpp"

#include "storage/packing/group_walk.hpp"
#include "storage/packing/parallel.hpp"
#include "storage/packing/source_words.hpp"

namespace spardial::detail {
namespace {

// Writes the rows of a block column by column. A constant height lets the inner loop unroll.
template <int height, class Word>
void interleave(SourceWords<Word> block, std::int64_t length, Word* __restrict slots) {
  for (std::int64_t rank = 0; rank < length; ++rank) {
    for (std::int64_t below = 0; below < height; ++below) {
      slots[(rank * height) + below] = block[(below * length) + rank];
    }
  }
}

template <class Word> void fill_piece(const Piece& piece, SourceWords<Word> from, Word* slots) {
  using namespace row_groups;
  switch (piece.height) {
  case heights[pairs]:
    return interleave<heights[pairs]>(from, piece.length, slots);
  case heights[triples]:
    return interleave<heights[triples]>(from, piece.length, slots);
  case heights[sixes]:
    return interleave<heights[sixes]>(from, piece.length, slots);
  default:
    std::memcpy(slots, from.address_of(0), piece.length * sizeof(Word));
  }
}

} // namespace

SizedArray<std::byte> pack_values(const RowGroups& groups, const Rows& rows, const void* values) {
  return with_words(values, rows.element_bytes, [&]<class Word>(SourceWords<Word> source) {
    SizedArray<std::byte> packed;
    Word* const slots = allocate_words<Word>(packed, rows.size());
    for_each_item(groups.panel_count(), rows.size(), [&](std::int64_t panel) {
      for_each_piece(groups, panel, [&](const Piece& piece) {
        fill_piece(piece, source.from(rows.offsets[piece.row()] + piece.rank), slots + piece.slot);
      });
    });
    return packed;
  });
}

} // namespace spardial::detail
