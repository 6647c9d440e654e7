// How a schedule with a CSR or CSC result talks to the runtime, in place of a counter for each row.
// Both of its passes run on the same ranges of rows, and each range has its own words of notes.
// The first pass writes where each row ends into the result's offsets, as if the range began at 0.
// The runtime moves those into place before the second.
#pragma once

namespace spardial::detail::range_workspace {

/// The first pass leaves the range's number of entries here. The second finds where they start.
inline constexpr int entries = 0;

/// Not 0 at a thread's first call in a pass. At a later one its scratch is as the kernel left it.
inline constexpr int has_new_scratch = 1;

/// What that note is if the result has one row, so that only the scratch which it uses need be
/// cleared.
inline constexpr int for_lone_row = 2;

/// The words from here on pass from the first pass to the second: one for each row, one for every
/// `entries_per_word` entries that the operands have in those rows, and one more.
inline constexpr int first_free = 2;
inline constexpr int entries_per_word = 16;

} // namespace spardial::detail::range_workspace
