// The workspace through which a schedule with a CSR or CSC result talks to the runtime, in place of
// a counter for each row. Both phases run on the same ranges of rows, and each range has its own
// words. The symbolic phase writes where each row ends into the result's offsets, as if the range
// began at 0. The runtime moves those into place before the numeric phase.
#pragma once

namespace spardial::detail::range_workspace {

/// The word in which the symbolic phase leaves the range's number of entries, and the numeric phase
/// finds where they start.
inline constexpr int entries = 0;

/// The word that is not 0 at a thread's first call in a phase. At a later call the thread's scratch
/// is as the kernel left it.
inline constexpr int has_new_scratch = 1;

/// The value of `has_new_scratch` for a result of one row, which clears only the scratch it uses.
inline constexpr int for_lone_row = 2;

/// The first of the words that the symbolic phase hands to the numeric one: one for each row, one
/// for every `entries_per_word` entries that the operands have in those rows, and one more.
inline constexpr int first_free = 2;
inline constexpr int entries_per_word = 16;

/// Where the result has a given pattern, the symbolic phase only checks it. If that lacks an entry,
/// the word `entries` is its row in the range plus 1, and this word its column.
inline constexpr int lacking_column = first_free;

} // namespace spardial::detail::range_workspace
