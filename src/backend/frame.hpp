// The tensors of one run of a plan: the arguments, and the temporaries while they are needed.
#pragma once

#include "planner/plan.hpp"
#include "storage/owned_tensor.hpp"

#include <memory>
#include <optional>

namespace spardial::detail {

class Frame {
public:
  Frame(const Plan& plan, Arguments arguments);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();

  [[nodiscard]] const Descriptor& operator[](int slot) const { return *entries_[slot].current; }

  /// The descriptors of a step's slots, valid until the next call.
  [[nodiscard]] Arguments tensors_of(const Step& step) const;

  /// A tensor of the slot's type and extents, without arrays.
  [[nodiscard]] OwnedTensor blank(int slot) const;

  /// From now on the slot is this tensor.
  OwnedTensor& hold(int slot, OwnedTensor tensor);

  /// The slot's extents with the strides of a dense tensor, or the pattern of its owner, and with
  /// no values.
  [[nodiscard]] RankedDescriptor<max_rank> outline(int slot) const;

  /// Gives a temporary its values. Its pattern, if it is sparse, is another slot's.
  void allocate_values(int slot);

  /// From now on the slot is the same tensor as another.
  void alias(int slot, int other) { entries_[slot].current = entries_[other].current; }

  /// Frees the temporaries that no later step needs.
  void release_after(int step);

  /// Hands a sparse result that was built in slot 0 to the destination.
  void hand_over(Descriptor& destination) noexcept;

private:
  struct Entry {
    const Descriptor* current = nullptr;
    std::optional<OwnedTensor> owned;
    RankedDescriptor<max_rank> borrowed;
  };

  [[nodiscard]] Point extents(int slot) const;

  const Plan& plan_;
  Arguments arguments_;
  WorkArray<Entry> entries_;
  WorkArray<const Descriptor*> step_tensors_;
};

/// Points an outline at values that begin with those of row `first`.
void place_values(const TensorType& type, Descriptor& tensor, void* values, std::int64_t first);

/// How many values the rows of an outline before `row` have.
std::int64_t values_before(const TensorType& type, const Descriptor& tensor, std::int64_t row);

} // namespace spardial::detail
