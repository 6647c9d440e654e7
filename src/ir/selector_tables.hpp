// The table by which a kernel finds where a list of columns puts each column of a matrix. For n
// columns and a list of k, it is one word that says what the list is like; for each column, its
// first place in the list, or -1; and for each place, the next with the same column, or -1.
#pragma once

#include <cstdint>

namespace spardial::detail::column_table {

enum class List : std::uint8_t { ascending, unique, permutation, with_repeats };

inline constexpr int kind = 0;
inline constexpr int first_places = 1;

} // namespace spardial::detail::column_table
