// One kernel as plain data: all that the compiler is told, and the key under which it is cached.
// The planner makes only programs that the sparsifier compiles well:
//  - the loops, outermost first, agree with the level order of every sparse operand;
//  - the formula has at most one reduction, and a filter or a `without` only at its root;
//  - no sum is of a sparse value and a dense one, which crashes the sparsifier in many formats;
//  - a sparse reduction is the root, and at most one of the result's loops lies inside its loops;
//  - a blocked operand is the only sparse one, and then the result is dense.
#pragma once

#include "ir/formula.hpp"

#include <spardial/detail/descriptor.hpp>
#include <spardial/detail/tensor_type.hpp>

#include <string>
#include <utility>
#include <vector>

namespace spardial::detail {

struct Access {
  TensorType type;
  Layout layout;
  /// The loop that indexes each dimension.
  Loops loops;
  /// The operand is the destination, and is read only where it is about to be written.
  bool is_result = false;

  [[nodiscard]] int loop_of_level(int level) const { return loops[type.level(level).dimension]; }
  /// Each loop once. They are fewer than the dimensions where a dense diagonal is read.
  [[nodiscard]] Loops distinct_loops() const {
    Loops distinct;
    add_missing(distinct, loops);
    return distinct;
  }
  [[nodiscard]] bool has_unit_stride(int loop) const {
    return layout.unit_dimension >= 0 && loops[layout.unit_dimension] == loop &&
           std::ranges::count(loops, loop) == 1;
  }
};

/// How a kernel's values find their places in the result.
enum class Output : std::uint8_t {
  dense,
  /// The result has the pattern of the one sparse operand already; only values are written.
  shared_pattern,
  /// A first pass counts the entries of each row of a CSR or CSC result; a second writes them.
  segments,
  /// The same, where the result's outer level is the inner loop: a counting sort.
  scattered_segments,
  /// The same for a list of coordinates, with one count.
  list,
  /// The same where every level is compressed, with a count for each level.
  fibres,
  /// The result has a pattern of the user's. If row i lacks entry j, counter i becomes j + 1.
  given_pattern,
};

constexpr bool counts_first(Output output) {
  return output == Output::segments || output == Output::scattered_segments ||
         output == Output::list || output == Output::fibres;
}

inline constexpr std::int64_t dynamic_extent = -1;

struct Program {
  /// The result, then the operands. A sparse operand is loaded once.
  std::vector<Access> tensors;
  /// One for each loop, outermost first: a number that the code may rely on, or dynamic_extent.
  std::vector<std::int64_t> extents;
  Formula formula;
  Output output = Output::dense;
  /// Whether ranges of loop 0 are independent, and can be reached without a search.
  bool splittable = false;

  [[nodiscard]] const Access& result() const { return tensors[0]; }
  [[nodiscard]] int loop_count() const { return static_cast<int>(extents.size()); }
  [[nodiscard]] const Formula* reduction() const { return find_node(formula, Kind::reduce); }

  /// Of its one sparse operand, if that is packed. Such a program has only a schedule.
  [[nodiscard]] Packing packing() const;

  /// The tensor and the dimension whose extent is a loop's. The result's comes first, as a
  /// diagonal is shorter than its matrix.
  [[nodiscard]] std::pair<int, int> source_of(int loop) const;
};

/// One recording holds the kernels of both, and a few suit only the machine they were planned for.
bool runs_on_cpu(const Program& program);
bool runs_on_device(const Program& program);

/// Whether a program has no loop indices or unions; nor, for vectors, complex numbers. Schedules
/// are for these.
bool is_schedulable(const Program& program, bool on_vectors = true);

/// And it has a reduction.
bool is_schedulable_reduction(const Program& program, bool on_vectors = true);

/// Whether every dense tensor that the loop indexes is contiguous along it: those of the
/// reduction's terms, or all.
bool terms_are_contiguous(const Program& program, int loop);
bool all_are_contiguous(const Program& program, int loop);

/// "csr<f64, i32, i32>".
std::string describe_type(const TensorType& type);

/// Lines for people.
std::string describe_program(const Program& program);

} // namespace spardial::detail
