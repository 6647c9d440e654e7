// The planner's only window on the arguments. Each answer leaves a guard, so a plan is reused
// exactly when planning again would give the same one.
#pragma once

#include "planner/plan/plan.hpp"

#include <string_view>
#include <vector>

namespace spardial::detail {

/// The longest extent that an array may grow with, given the sizes of the operands.
std::int64_t affordable_extent(std::span<const TensorType> types, Arguments arguments);

/// Whether 0 times a number, or 0 over it, is 0. The planner asks nothing else of a number.
bool number_keeps_zero(ElementType type, const Descriptor& number, bool divides);

class ShapeEnvironment {
public:
  /// `arguments[0]` may be null, for a new tensor. Any `overlaps` take the place of those that the
  /// arguments' addresses imply.
  ShapeEnvironment(const Graph& graph, Arguments arguments, const PlanOptions& options,
                   const Overlaps& overlaps = {});

  [[nodiscard]] int result_count() const { return static_cast<int>(overlaps_.size()); }

  /// Whether a result has no arrays yet.
  [[nodiscard]] bool is_new(int result) const { return is_new_[result]; }

  int new_loop();

  int new_loop(Extent extent);

  /// Says that a loop has an extent.
  void bind(int loop, const Extent& extent);
  void require_equal(const Extent& extent, const Extent& other);
  void require_equal(int loop, int other);
  [[nodiscard]] Extent source_of(int loop) const { return sources_[loop]; }

  [[nodiscard]] Layout layout(int argument) const { return layouts_[argument]; }

  /// How a slot lies to a result. A temporary overlaps nothing.
  [[nodiscard]] Overlap overlap(int result, int slot) const {
    const bool are_arguments = result < result_count() && slot < std::ssize(layouts_);
    return are_arguments ? overlaps_[result][slot] : Overlap::none;
  }

  void rely_on_text(int argument);

  /// Guards that a range stays within an extent, as the check of shapes found it.
  void rely_on_bounds(int range, const Extent& extent);

  /// Says that a value has so many entries, so that arrays may grow with them.
  void pay_for(Extent entries) { paid_.push_back(std::move(entries)); }

  bool is_empty(int loop);
  bool is_at_most(const Extent& extent, const Extent& other);
  bool are_equal(const Extent& extent, const Extent& other);

  /// Whether a loop is too long for 32-bit indices.
  bool is_huge(int loop);

  /// Whether a loop is so much longer than any operand is large that no array may grow with it.
  bool is_hypersparse(int loop) { return is_hypersparse(sources_[loop]); }
  bool is_hypersparse(const Extent& extent);

  /// Whether a sparse argument has so many entries that a pass over a loop costs little beside
  /// them.
  bool fills(int argument, int loop);

  /// Whether a sparse argument has so many entries that another step costs little beside them.
  bool is_large(int argument);

  /// Whether one row of a CSR or CSC argument is so long that the other threads would wait for it.
  bool has_long_row(int argument);

  /// Whether 0 times a number, or 0 over it, is 0.
  bool keeps_zero(int number, bool divides);

  /// The extent of a dense loop if it is worth a kernel of its own, or else dynamic_extent.
  std::int64_t static_width(int loop);
  [[nodiscard]] std::int64_t specialised_width() const { return specialised_width_; }

  /// The extent, to within a factor of 2. It is for choices that affect only speed.
  double rough_extent(int loop);

  /// The share of a sparse argument that is stored, to within a factor of 4.
  double density(int argument);

  [[nodiscard]] const Guards& guards() const { return guards_; }

private:
  [[nodiscard]] std::int64_t extent(int loop) const { return sources_[loop].read(arguments_); }
  void find_overlaps(int result, const Overlaps& given);
  template <class Question> auto ask(const Question& question);
  bool has_entries(int argument, std::int64_t count);
  void require_range(const Extent& extent, std::int64_t min, std::int64_t max);

  std::span<const TensorType> types_;
  Arguments arguments_;
  bool specialise_widths_;
  Sizes sizes_;
  std::int64_t specialised_width_ = dynamic_extent;
  std::vector<Layout> layouts_;
  std::vector<bool> is_new_;
  Overlaps overlaps_;
  std::vector<Extent> sources_;
  std::vector<Extent> paid_;
  Guards guards_;
};

} // namespace spardial::detail
