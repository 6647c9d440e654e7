// The forms of formulas and formats that schedules rely on. The planner asks the same questions, so
// that it makes what they match.
#pragma once

#include "ir/statement.hpp"

#include <optional>

namespace spardial::detail {

/// BSR or BSC, with blocks that are stored by rows or by columns. MLIR cannot
/// describe blocks with a side of 1.
bool has_dense_blocks(const TensorType& type);

/// CSR, DCSR, COO or BSR, by rows or by columns.
bool is_common_matrix(const TensorType& type);

/// Whether a tensor has rank 3, and its rows list pairs of coordinates. A graph is stored so: for
/// each node, the number and the other end of each of its edges.
bool is_incidence(const TensorType& type);

/// The number of values in each block, or 1.
std::int64_t block_size(const TensorType& type);

/// Whether a formula reads nothing but numbers and the values of sparse tensors.
bool reads_only_values(const Formula& formula);

/// Whether a formula reads a loop's coordinate, or a dense tensor that the loop indexes.
bool depends_on(const Formula& formula, int loop);

/// Whether a formula is made of functions alone, around any reduction: it has no union, complement,
/// filter or gather.
bool is_pointwise(const Formula& formula);

/// Whether a term is the load times other factors, so that repeated entries may be taken one by
/// one.
bool is_linear_in(const Formula& term, const Formula& load);

/// The smallest part of a formula that has all its sparse loads.
const Formula& merge_in(const Formula& formula);

/// A sum whose terms are 0 outside a triangle or off the diagonal.
struct Band {
  /// Where the condition holds, as the inner loop goes on.
  enum class Side : std::uint8_t { first, last, once };

  /// It reads only the two loops' coordinates and numbers.
  Formula condition;
  Side side = Side::first;
  /// The band's edge is where the inner coordinate exceeds the outer one by this number, or if it
  /// is mirrored, falls short by it.
  Formula bound;
  bool is_mirrored = false;
  /// The sum, with its terms as they are where the condition holds.
  Formula reduction;
};

/// Whether a condition compares the difference of two coordinates with a number, or says that they
/// are equal.
bool is_band(const Formula& condition);

/// The band of a statement with one sparse matrix, along that matrix's inner level.
std::optional<Band> band_of(const Statement& statement);

/// The same, if that matrix has sorted rows of entries, in which the band can be sought.
std::optional<Band> searchable_band(const Statement& statement);

/// The statement as it is inside its band, if it has one.
Statement within_band(Statement statement);

} // namespace spardial::detail
