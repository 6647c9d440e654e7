// How an expression knows, without touching an operand, whether that still exists.
#pragma once

#include <spardial/detail/export.hpp>

#include <cstdint>
#include <type_traits>

namespace spardial::detail {

/// Counters in memory that is never unmapped, so that they outlast the object that holds them.
struct LifetimeSlot {
  /// Goes up when the holder ends, and when its arrays are moved out.
  std::uint64_t generation = 0;
  /// Lower generations belong to holders that have ended.
  std::uint64_t birth = 0;
  LifetimeSlot* next_spare = nullptr;
};

SPARDIAL_API LifetimeSlot* begin_lifetime() noexcept;
SPARDIAL_API void end_lifetime(LifetimeSlot* slot) noexcept;

/// Throws LifetimeError. `fate` is what has become of the operand.
[[noreturn]] SPARDIAL_API void refuse_operand(const char* fate);

/// False of a tensor that has been moved from, and not assigned to since.
template <class Tensor> bool has_extents(const Tensor& tensor) {
  for (int dimension = 0; dimension < Tensor::rank; ++dimension) {
    if (tensor.extent(dimension) != 0) {
      return true;
    }
  }
  return false;
}

/// A member of each object that expressions borrow. It stands for the object and not for its
/// contents, so a copy or a move gets a new one, and an assignment keeps the old.
class Lifetime {
public:
  Lifetime() noexcept : slot_(begin_lifetime()) {}
  Lifetime(const Lifetime& /*other*/) noexcept : Lifetime() {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp): it changes nothing.
  Lifetime& operator=(const Lifetime& /*other*/) noexcept { return *this; }
  ~Lifetime() { end_lifetime(slot_); }

  [[nodiscard]] const LifetimeSlot* slot() const { return slot_; }

  /// Call it before the arrays of the tensor that holds this are moved out.
  template <class Tensor> void note_move_from(const Tensor& tensor) noexcept {
    slot_->generation += has_extents(tensor) ? 1U : 0U;
  }

private:
  LifetimeSlot* slot_;
};

/// A checked reference. It writes nothing to the object, so threads may borrow one at once, and an
/// optimiser drops the check from a statement that both borrows and reads.
template <class Owner> class Borrowed {
public:
  Borrowed(Owner& owner)
      : owner_(&owner), slot_(owner.lifetime().slot()), generation_(slot_->generation) {}

  /// Throws LifetimeError if the object has been destroyed, or is an operand left empty by a move.
  [[nodiscard]] Owner& get() const {
    if (slot_->generation != generation_) {
      check_after_change();
    }
    return *owner_;
  }

private:
  void check_after_change() const {
    if (generation_ < slot_->birth) {
      refuse_operand("destroyed");
    }
    // A destination needs no contents, and std::swap refills the tensor that it has emptied.
    if constexpr (requires { owner_->extent(0); }) {
      if (!std::is_const_v<Owner> || has_extents(*owner_)) {
        return;
      }
    }
    refuse_operand("moved from");
  }

  Owner* owner_;
  const LifetimeSlot* slot_;
  std::uint64_t generation_;
};

/// Whether a type owns arrays, and so is borrowed where another would be copied.
template <class E>
concept Owning = requires(const E& owner) { owner.lifetime().slot(); };

/// What a value or a checked reference stands for.
template <class E> E& referent(E& value) { return value; }
template <class Owner> Owner& referent(Borrowed<Owner>& borrowed) { return borrowed.get(); }

} // namespace spardial::detail
