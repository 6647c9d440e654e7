// Several assignments that share one kernel.
#pragma once

#include <spardial/detail/compiled_graph.hpp>
#include <spardial/reductions.hpp>
#include <spardial/view.hpp>

#include <array>
#include <string>
#include <type_traits>
#include <utility>

namespace spardial {
namespace detail {

template <class Target, class E> struct Deferred {
  Target destination;
  E expression;
};

/// A named tensor is borrowed, a view is copied, and a number is referred to.
template <class Target>
using HeldDestination =
    std::conditional_t<std::is_lvalue_reference_v<Target> && Owning<std::remove_cvref_t<Target>>,
                       Borrowed<std::remove_reference_t<Target>>,
                       std::conditional_t<Operand<Target>, std::remove_cvref_t<Target>, Target>>;

template <class Target> struct PassDestination {
  template <class E>
  using Assigned = Assignment<ValueOf<Target>, FormatOf<Target>, Owning<Target>, E>;

  static const Descriptor* describe(Target& tensor, Spare*& /*spare*/) {
    static_assert(
        requires { *tensor.data() = ValueOf<Target>{}; } ||
            requires { tensor.values()[0] = ValueOf<Target>{}; },
        "spardial: const data cannot be assigned to");
    return &tensor.descriptor().head;
  }
};

template <Element T> struct PassDestination<T> {
  template <class E> using Assigned = Assignment<T, Dense<0>, false, E>;

  // With its bounds, since it may be an element of one of the vectors.
  static const Descriptor* describe(T& number, Spare*& spare) {
    spare->descriptor = {&number, 1, reinterpret_cast<std::uintptr_t>(&number),
                         reinterpret_cast<std::uintptr_t>(&number + 1), Layout{}};
    return &spare++->descriptor;
  }
};

template <class Held>
using Referent = std::remove_reference_t<decltype(referent(std::declval<Held&>()))>;

template <class Target, class E>
using AssignmentOf =
    typename PassDestination<Referent<Target>>::template Assigned<std::remove_const_t<Referent<E>>>;

/// Calls `action` with the graph of the assignments and its arguments.
template <class Action, class... Target, class... E>
auto with_one_graph(const Action& action, Deferred<Target, E>&... assignments) {
  using Spelt = Spelling<AssignmentOf<Target, E>...>;
  static constexpr Spelt spelling;
  static constinit OnePassSite site{spelling.graph()};

  std::array<const Descriptor*, Spelt::counts.arguments> arguments;
  std::array<Spare, Spelt::counts.spares + sizeof...(E)> spares;
  const Descriptor** next = arguments.data();
  Spare* spare = spares.data();
  ((*next++ = PassDestination<Referent<Target>>::describe(referent(assignments.destination), spare),
    Flattened<E>::collect(assignments.expression, next, spare)),
   ...);
  return action(compiled_graph(site), arguments.data());
}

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
/// Neighbours that compute vectors of one length row by row, and the lazy::sum and lazy::dot of
/// such vectors, become one kernel, which runs on all threads and reads each vector from memory
/// once. A sum may then round differently from sd::sum, but alike for any number of threads.
template <class... Destination, class... E>
  requires(sizeof...(E) > 0)
void in_one_pass(detail::Deferred<Destination, E>... assignments) {
  detail::with_one_graph(
      [](const detail::CompiledGraph& graph, detail::Arguments arguments) { graph.run(arguments); },
      assignments...);
}

/// How in_one_pass would run these assignments. Their destinations must have their sizes already.
/// It loads the compiler and runs nothing. The wording is for people, and may change.
template <class... Destination, class... E>
  requires(sizeof...(E) > 0)
[[nodiscard]] std::string explain(detail::Deferred<Destination, E>... assignments) {
  return detail::with_one_graph(
      [](const detail::CompiledGraph& graph, detail::Arguments arguments) {
        return graph.explain(arguments);
      },
      assignments...);
}

} // namespace spardial
