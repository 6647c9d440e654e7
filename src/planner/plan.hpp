// An assignment as a list of steps. The planner converts, reorders, splits and fuses, so that the
// sparsifier is given only what it compiles well.
#pragma once

#include "ir/graph/syntax_tree.hpp"
#include "ir/program.hpp"
#include "planner/guards.hpp"

#include <string>
#include <vector>

namespace spardial::detail {

/// The destination (slot 0), an operand, or, after those, a temporary.
struct Slot {
  TensorType type;
  Layout layout;
  /// Of the slots that steps write.
  std::vector<ExtentRef> extents{};
  /// The slot whose offsets and indices a temporary uses as its own, or -1.
  int pattern_owner = -1;
  /// The last step that needs the slot.
  int last_use = 0;
  /// The result has at least as many entries.
  bool is_part_of_result = false;
};

struct Step {
  enum class Kind : std::uint8_t {
    kernel,
    convert, ///< Repacks a sparse tensor into another format.
    order,   ///< Passes a view on if its indices are sorted and unique, or else a copy that is.
    fit,     ///< Writes a sparse tensor's values into the destination's own pattern.
    check,   ///< Throws unless the destination's type holds the integers of its one slot.
  };

  Kind kind = Kind::kernel;
  /// What the step writes, then what it reads. For a kernel, by the program's tensors.
  std::vector<int> slots;
  Program program{};
  /// Of a step that is no kernel: for each dimension that it writes, the one that it reads.
  std::vector<int> source_dimensions{};
  /// The plan's own number for a splittable kernel's loop 0, or -1.
  int row_loop = -1;
  /// This step and the next run together, so only one panel of its result's rows exists at a time.
  bool joins_next = false;
};

struct Plan {
  int argument_count = 0;
  bool owns_destination = false;
  std::vector<Slot> slots;
  /// Only the last writes the destination.
  std::vector<Step> steps;
  /// The optimized arguments that are read as CSR.
  std::vector<int> unpacked;
  Guards guards;
  /// Identifies the dense widths that the kernels were made for, if any.
  std::int64_t specialised_width = dynamic_extent;
  /// A hypersparse extent makes a temporary large, so the operands should be renumbered first.
  bool has_hypersparse_temporary = false;
  /// The result is a norm in double whose squares were not scaled, so it must be checked.
  bool is_unscaled_norm = false;

  /// The slot that holds a sparse slot's offsets and indices.
  [[nodiscard]] int pattern_of(int slot) const {
    return slots[slot].pattern_owner < 0 ? slot : pattern_of(slots[slot].pattern_owner);
  }
};

enum class Placement : std::uint8_t { cpu, device };

/// An earlier release's planner asks for the kernels that its bundles hold.
enum class Release : std::uint8_t { v0_2, v0_3, current };

struct PlanOptions {
  bool specialises_widths = true;
  Placement placement = Placement::cpu;
  Release release = Release::current;
  /// Also a norm that is the whole expression. Others are always scaled.
  bool scales_norm = false;
};

/// `arguments[0]` is null where the destination is a new tensor. A dense destination and a view
/// have the expression's shape.
Plan make_plan(const Assignment& assignment, const Syntax& expression, Arguments arguments,
               const PlanOptions& options = {});

/// One line on a step, for people.
std::string describe_step(const Plan& plan, std::size_t position);

} // namespace spardial::detail
