// A test case: one assignment, and the data of each of its evaluations.
#pragma once

#include "expression.hpp"
#include "values.hpp"

#include <cstdint>
#include <vector>

namespace random_test {

/// How a tensor lies in memory: all that may differ between calls of one type.
struct Placement {
  /// Whether the arrays are the test's. The other fields describe those.
  bool is_view = false;

  bool column_major = false;
  /// The stride within a row, or a column.
  int step = 1;
  /// Whether those lines run forwards (1), run backwards (-1) or coincide (0).
  int line_step = 1;
  /// Unused elements after each line, or before the first segment of CSR and CSC.
  int padding = 0;

  bool unordered = false;
  bool windowed = false;

  /// Whether an operand that is no view passes through optimize(), and with what choices.
  bool optimized = false;
  /// The hint is for a vector unless the destination is a matrix. This reverses that.
  bool misleading_hint = false;
  bool tiled = false;
  bool coded = false;
};

struct Operand {
  Values values;
  Placement placement;
};

enum class Alias : std::uint8_t {
  none,
  same,    ///< An operand is the destination.
  twin,    ///< An operand has a copy of the destination's descriptor.
  overlap, ///< An operand's values lie among the destination's, if there is room.
};

enum class Outcome : std::uint8_t { result, shape_error, structure_error, limit_error };

struct Expectation {
  Outcome outcome = Outcome::result;
  Values values{};
  /// Whether zeros may be stored at other positions too.
  bool padded = false;
};

struct Round {
  Expression expression;
  std::vector<Operand> operands;
  /// For each operand, the first that is the same object.
  std::vector<std::size_t> originals;
  /// Before the assignment.
  Operand destination;
  Alias alias = Alias::none;
  /// The operand that `alias` speaks of.
  std::size_t partner = 0;
  /// Decides the order, the repeats and the gaps of views.
  std::uint64_t layout_seed = 0;
  /// Whether repeats may cancel, which is safe only where all values are finite and exact.
  bool may_cancel = false;
  Expectation expected;
};

struct Case {
  std::uint64_t seed = 0;
  std::vector<TensorType> operand_types;
  TensorType destination_type;
  bool owns_destination = true;
  std::vector<Round> rounds;
};

} // namespace random_test
