// The slots behind Lifetime. Each thread keeps a few spare ones, so that making a tensor seldom
// takes a lock.
#include "support/fork_guard.hpp"

#include <spardial/detail/lifetime.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>
#include <pthread.h>
#include <sys/mman.h>

#include <cstddef>
#include <mutex>
#include <new>

namespace spardial::detail {
namespace {

constexpr std::size_t slots_per_batch = 64;
constexpr std::size_t slots_per_mapping = 4096;

// The list is trivially destructible, since a host's static destructors still destroy tensors.
struct SlotList {
  LifetimeSlot* first = nullptr;
  std::size_t count = 0;

  void push(LifetimeSlot* slot) {
    slot->next_spare = first;
    first = slot;
    ++count;
  }

  LifetimeSlot* pop() {
    LifetimeSlot* const slot = first;
    first = slot->next_spare;
    --count;
    return slot;
  }

  void give(SlotList& taker, std::size_t wanted) {
    for (; wanted > 0 && count > 0; --wanted) {
      taker.push(pop());
    }
  }
};

struct ThreadSlots : SlotList {
  bool is_returned_at_exit = false;
};

constinit thread_local ThreadSlots thread_slots;
constinit std::mutex shared_slots_lock;
constinit SlotList shared_slots;

// Objects share this slot when no other can be mapped, since their constructors cannot fail. The
// end of one then counts as the end of all, so an expression may be refused but never dangles.
constinit LifetimeSlot last_resort_slot;

void return_slots(std::size_t count) {
  const ForkGuard guard;
  const std::lock_guard lock(shared_slots_lock);
  thread_slots.give(shared_slots, count);
}

// A key's destructor runs after those of the thread's own objects, which may be tensors.
void return_slots_at_exit() {
  const ForkGuard guard;
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, [](void* /*slots*/) {
                                thread_slots.is_returned_at_exit = false;
                                return_slots(thread_slots.count);
                              }) == 0;
  if (has_key) {
    pthread_setspecific(key, &thread_slots);
  }
  thread_slots.is_returned_at_exit = true;
}

// Slots are mapped and not allocated, so that no leak checker reports memory that is meant to stay.
void map_slots() {
  void* const memory = mmap(nullptr, slots_per_mapping * sizeof(LifetimeSlot),
                            PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (std::size_t slot = 0; memory != MAP_FAILED && slot < slots_per_mapping; ++slot) {
    shared_slots.push(new (static_cast<LifetimeSlot*>(memory) + slot) LifetimeSlot);
  }
}

void fetch_slots() {
  return_slots_at_exit();
  const ForkGuard guard;
  const std::lock_guard lock(shared_slots_lock);
  if (shared_slots.count == 0) {
    map_slots();
  }
  shared_slots.give(thread_slots, slots_per_batch);
}

} // namespace

LifetimeSlot* begin_lifetime() noexcept {
  ThreadSlots& spare = thread_slots;
  if (spare.count == 0) {
    fetch_slots();
  }
  return spare.count == 0 ? &last_resort_slot : spare.pop();
}

void end_lifetime(LifetimeSlot* slot) noexcept {
  if (slot == &last_resort_slot) {
    const ForkGuard guard;
    const std::lock_guard lock(shared_slots_lock);
    slot->birth = ++slot->generation;
    return;
  }
  slot->birth = ++slot->generation;
  ThreadSlots& spare = thread_slots;
  spare.push(slot);
  if (!spare.is_returned_at_exit) {
    return_slots_at_exit();
  }
  if (spare.count > 2 * slots_per_batch) {
    return_slots(slots_per_batch);
  }
}

void refuse_operand(const char* fate) {
  throw LifetimeError(fmt::format("expression: a tensor that it borrows has been {}; evaluate it "
                                  "sooner with eval, or hand it the tensor with std::move",
                                  fate));
}

} // namespace spardial::detail
