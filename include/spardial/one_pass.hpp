// Several assignments that share one pass over their vectors.
#pragma once

#include <spardial/reductions.hpp>
#include <spardial/view.hpp>

#include <array>
#include <span>
#include <type_traits>
#include <utility>

namespace spardial {
namespace detail {

struct PassStatement {
  CallSite* site = nullptr;
  Arguments arguments = nullptr;
  /// Of a number: the sum of a vector of its parts.
  CallSite* total = nullptr;
};

/// Runs the statements block by block. False, with nothing changed, if they cannot run so.
SPARDIAL_API bool run_in_blocks(std::span<const PassStatement> statements);

template <class Destination, class E> struct Deferred {
  Destination destination;
  E expression;
};

/// A named tensor is borrowed, a view is copied, and a number is referred to.
template <class Destination>
using HeldDestination = std::conditional_t<
    std::is_lvalue_reference_v<Destination> && Owning<std::remove_cvref_t<Destination>>,
    Borrowed<std::remove_reference_t<Destination>>,
    std::conditional_t<Operand<Destination>, std::remove_cvref_t<Destination>, Destination>>;

template <class Destination, class E>
void assign_now(Destination& destination, const E& expression) {
  if constexpr (Operand<Destination> && !Owning<Destination>) {
    destination.assign(expression);
  } else {
    destination = expression;
  }
}

template <class Destination> struct PassDestination {
  using Value = ValueOf<Destination>;
  using Format = FormatOf<Destination>;

  explicit PassDestination(const Destination& tensor) : descriptor(tensor.descriptor().head) {}
  static CallSite* total() { return nullptr; }

  const Descriptor& descriptor;
};

template <Element T> struct PassDestination<T> {
  using Value = T;
  using Format = Dense<0>;

  explicit PassDestination(T& number)
      : descriptor{&number, 1, reinterpret_cast<std::uintptr_t>(&number),
                   reinterpret_cast<std::uintptr_t>(&number + 1), Layout{}} {}

  static CallSite* total() {
    using Sum = decltype(lazy::sum(std::declval<const Vector<T>&>()));
    static constinit CallSite site{Call<T, Format, false, Sum>::assignment};
    return &site;
  }

  Descriptor descriptor;
};

template <class Destination, class E> class PassCall {
public:
  PassCall(Destination& destination, const E& expression)
      : target_(destination), call_(&target_.descriptor, expression) {}

  [[nodiscard]] PassStatement statement() const {
    static constinit CallSite site{Bound::assignment};
    return {&site, call_.arguments(), Target::total()};
  }

private:
  using Target = PassDestination<Destination>;
  using Bound = Call<typename Target::Value, typename Target::Format, false, E>;

  Target target_;
  Bound call_;
};

} // namespace detail

/// `destination = expression`, for in_one_pass. The destination is a tensor, a view, or a number of
/// the expression's type. Numbers in the expression are read now, and tensors when it runs.
template <class Destination, Operand E>
[[nodiscard]] auto assign(Destination&& destination, E&& expression) {
  using Plain = std::remove_cvref_t<Destination>;
  static_assert(detail::Stored<Plain> || std::same_as<Destination, detail::ValueOf<E>&>,
                "spardial: assign takes a tensor, a view, or a variable of the expression's type");
  static_assert(!detail::is_on_device<std::remove_cvref_t<E>>,
                "spardial: assign takes tensors in the host's memory");
  return detail::Deferred<detail::HeldDestination<Destination>, detail::Held<E>>{
      std::forward<Destination>(destination), std::forward<E>(expression)};
}

/// Carries out the assignments in order, so that each sees the tensors that the earlier ones wrote.
/// Element-wise expressions of dense vectors of one length, and their lazy::sum and lazy::dot, run
/// block by block on all threads, and read each vector from memory once. A sum may then round
/// differently from sd::sum, but alike for any number of threads.
template <class... Destination, class... E>
  requires(sizeof...(E) > 0)
void in_one_pass(detail::Deferred<Destination, E>... assignments) {
  if (!detail::run_in_blocks(std::array{detail::PassCall(detail::referent(assignments.destination),
                                                         detail::referent(assignments.expression))
                                            .statement()...})) {
    (detail::assign_now(detail::referent(assignments.destination),
                        detail::referent(assignments.expression)),
     ...);
  }
}

} // namespace spardial
