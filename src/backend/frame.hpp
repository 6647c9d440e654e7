// The tensors of one run of a plan: the arguments, and the temporaries while they are needed.
#pragma once

#include "planner/plan/plan.hpp"
#include "storage/owned_tensor.hpp"

#include <spardial/detail/device_storage.hpp>

#include <exception>
#include <limits>
#include <memory>
#include <optional>

namespace spardial::detail {

/// The extents of a slot that a step writes.
Point extents_of(const Plan& plan, int slot, Arguments arguments,
                 const PositionRange* panel = nullptr);

/// Ends a step of a panel before it allocates too much. The loop over panels catches it.
struct PanelTooLarge : std::exception {
  explicit PanelTooLarge(std::int64_t count) : entries(count) {}

  std::int64_t entries;
};

class Frame {
public:
  Frame(const Plan& plan, Arguments arguments);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] Arguments arguments() const { return arguments_; }
  [[nodiscard]] const TensorType& type(int slot) const { return plan_.slots[slot].type; }
  [[nodiscard]] Point extents(int slot) const {
    return extents_of(plan_, slot, arguments_, &panel_);
  }
  [[nodiscard]] std::int64_t read(const Extent& number) const {
    return number.read(arguments_, &panel_);
  }

  /// The rows for which the steps of a loop over panels are running.
  void set_panel(PositionRange rows) { panel_ = rows; }

  static constexpr std::int64_t any_entries = std::numeric_limits<std::int64_t>::max();

  /// From now on check_entries() throws PanelTooLarge for more than so many.
  void limit_entries(std::int64_t limit) { max_entries_ = limit; }

  void check_entries(std::int64_t entries) const {
    if (entries > max_entries_) {
      throw PanelTooLarge(entries);
    }
  }

  /// The argument that the first result goes to.
  [[nodiscard]] Descriptor& destination() const { return const_cast<Descriptor&>(*arguments_[0]); }

  [[nodiscard]] const Descriptor& operator[](int slot) const { return *entries_[slot].current; }

  /// The descriptors of a step's slots, valid until the next call.
  [[nodiscard]] Arguments tensors_of(const Step& step) const;

  /// From now on the slot is a tensor of its type and extents, without arrays.
  OwnedTensor& hold_blank(int slot);

  /// From now on the slot is this tensor.
  OwnedTensor& hold(int slot, OwnedTensor tensor);
  DeviceDescriptor& hold(int slot, DeviceDescriptor tensor);

  /// The tensor that a slot holds in the host's memory, and the one in a device's.
  [[nodiscard]] std::optional<OwnedTensor>& on_host(int slot) { return entries_[slot].owned; }
  [[nodiscard]] std::optional<DeviceDescriptor>& on_device(int slot) {
    return entries_[slot].on_device;
  }

  /// The slot's extents with the strides of a dense tensor, or the pattern of its owner, and with
  /// no values.
  [[nodiscard]] RankedDescriptor<max_rank> outline(int slot) const;

  /// Gives a temporary its values. Its pattern, if it is sparse, is another slot's.
  void allocate_values(int slot);

  /// Completes a matrix that holds only its outer level with the inner indices and values of
  /// another.
  void borrow_entries(int slot, const Descriptor& source);

  /// From now on the slot is a tensor whose arrays it does not own.
  void borrow(int slot, const RankedDescriptor<max_rank>& tensor) {
    entries_[slot].current = &entries_[slot].borrowed.emplace(tensor).head;
  }

  /// From now on the slot is the same tensor as another.
  void alias(int slot, int other) { entries_[slot].current = entries_[other].current; }

private:
  struct Entry {
    // Not defaulted, since that would clear the room of the optionals.
    Entry() {} // NOLINT(modernize-use-equals-default)

    const Descriptor* current = nullptr;
    std::optional<OwnedTensor> owned;
    std::optional<DeviceDescriptor> on_device;
    /// A temporary that has some of its arrays from another slot.
    std::optional<RankedDescriptor<max_rank>> borrowed;
  };

  const Plan& plan_;
  Arguments arguments_;
  PositionRange panel_;
  std::int64_t max_entries_ = any_entries;
  WorkArray<Entry> entries_;
  WorkArray<const Descriptor*> step_tensors_;
};

/// Points an outline at values that begin with those of row `first`.
void place_values(const TensorType& type, Descriptor& tensor, void* values, std::int64_t first);

/// How many values the rows of an outline before `row` have.
std::int64_t values_before(const TensorType& type, const Descriptor& tensor, std::int64_t row);

} // namespace spardial::detail
