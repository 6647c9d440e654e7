// Parts of a tensor, chosen by ranges, lists of indices and masks.
#pragma once

#include <spardial/detail/selectors.hpp>
#include <spardial/functions.hpp>

#include <array>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace spardial {
namespace detail {

template <class S>
concept WindowSelector = std::same_as<S, RangeLeaf> || has_operation<S, Operation::all>;

/// A slice's expression. If it is `writable`, an assignment to it writes the tensor's elements.
template <class E, bool writable> class Slice;

template <Node node, class T, class F, class Whole, class... Selectors, bool writable>
class Slice<Expression<node, T, F, Whole, Selectors...>, writable>
    : public Expression<node, T, F, Whole, Selectors...>,
      public CompoundAssignment<Slice<Expression<node, T, F, Whole, Selectors...>, writable>> {
  using Base = Expression<node, T, F, Whole, Selectors...>;
  static constexpr bool is_window = (WindowSelector<Selectors> && ...);
  static constexpr bool is_in_memory =
      !F::is_sparse && Stored<std::remove_cvref_t<decltype(referent(std::declval<Whole&>()))>>;

public:
  explicit Slice(Base&& expression) : Base(std::move(expression)) {}
  Slice(const Slice&) = default;
  Slice(Slice&&) noexcept = default;
  ~Slice() = default;

  /// Where a list repeats an index, its last value stays. Throws ShapeError unless the extents
  /// agree, and then changes nothing.
  template <Operand E> Slice& assign(const E& value) {
    write(value, std::index_sequence_for<Selectors...>{});
    return *this;
  }

  template <Operand E>
    requires(!std::is_base_of_v<Slice, E>)
  Slice& operator=(const E& value) {
    assign(value);
    return *this;
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp): overlap is allowed.
  Slice& operator=(const Slice& value) && {
    assign(value);
    return *this;
  }

  /// Refused, as for views: std::swap and containers would overwrite the tensor's elements.
  Slice& operator=(const Slice&) & = delete; // To copy values, write a.assign(b).

  template <Number S> Slice& operator=(S value) {
    fill(value);
    return *this;
  }

  template <ElementFor<T> Value = T> void fill(const Value& value) {
    *this = map([element = to_element<T>("fill", value)](auto) { return element; }, *this);
  }

  /// Ranges of a dense tensor are a view of its memory.
  template <class Viewed, class Order>
    requires(is_window && (writable || (is_in_memory && std::is_const_v<Viewed>)) &&
             std::same_as<std::remove_const_t<Viewed>, T> && !Order::is_sparse &&
             Order::rank == F::rank)
  operator TensorView<Viewed, Order>() const {
    return TensorView<Viewed, Order>(window(std::index_sequence_for<Selectors...>{}));
  }

private:
  [[nodiscard]] const auto& whole() const {
    if constexpr (Stored<Whole>) {
      return child_at<0>(this->children);
    } else {
      return child_at<0>(this->children).get();
    }
  }

  template <std::size_t... dimension>
  [[nodiscard]] auto window(std::index_sequence<dimension...> /*dimensions*/) const {
    auto part = whole().descriptor();
    const auto narrow = [&]<class S>(const S& selector, int own) {
      if constexpr (std::same_as<S, RangeLeaf>) {
        narrow_view(tensor_type<T, F>, own, selector.first(), selector.extent(), part.head);
      }
    };
    (narrow(child_at<dimension + 1>(this->children), dimension), ...);
    return part;
  }

  template <class E, std::size_t... dimension>
  void write(const E& value, [[maybe_unused]] std::index_sequence<dimension...> dimensions) {
    static_assert(writable, "spardial: only a slice of a dense tensor or view that is not const "
                            "can be assigned to");
    if constexpr (writable && is_window) {
      TensorView<T, F>(window(dimensions)).assign(value);
    } else if constexpr (writable) {
      static_assert(OperandFor<E, T, F>, "spardial: the slice cannot hold this value, which has "
                                         "another rank or a wider kind of number");
      TensorView<T, F> target(whole().descriptor());
      target.assign(make_expression<Operation::insert, T, F>(
          target, value, child_at<dimension + 1>(this->children)...));
    }
  }
};

template <class E, bool writable> inline constexpr bool is_expression<Slice<E, writable>> = true;
template <class E, bool writable>
inline constexpr bool is_on_device<Slice<E, writable>> = is_on_device<E>;
template <class E, bool writable>
inline constexpr bool is_on_host<Slice<E, writable>> = is_on_host<E>;
template <class E, bool writable> struct Flattened<Slice<E, writable>> : Flattened<E> {};

/// A view of writable elements, or a named dense tensor that is not const.
template <class E>
concept WritableDense =
    Stored<std::remove_cvref_t<E>> &&
    (std::is_lvalue_reference_v<E> || !Owning<std::remove_cvref_t<E>>) &&
    requires(std::remove_reference_t<E>& tensor) { *tensor.data() = ValueOf<E>{}; };

template <class E, class... S> auto make_slice(E&& tensor, S&&... selectors) {
  static_assert(may_have_rank<E>(sizeof...(S)),
                "spardial: slice takes a selector for each dimension; use all for a whole one");
  auto expression = make_expression<Operation::slice, ValueOf<E>, ExactFormat<FormatOf<E>>>(
      std::forward<E>(tensor), selector_for(std::forward<S>(selectors))...);
  return Slice<decltype(expression), WritableDense<E>>(std::move(expression));
}

using IndexBraces = std::initializer_list<std::int64_t>;

/// A tensor or view as it is, and the result of an expression.
template <class E> decltype(auto) in_memory(const E& operand) {
  if constexpr (is_expression<E>) {
    return eval(operand);
  } else {
    return operand;
  }
}

template <class E>
using InMemory = std::remove_cvref_t<decltype(in_memory(std::declval<const E&>()))>;

/// A vector or view as it is, and a view of a range of one.
template <class X> decltype(auto) in_place(X& vector) {
  using View = VectorView<ValueOf<X>>;
  if constexpr (!is_expression<std::remove_const_t<X>>) {
    return vector;
  } else if constexpr (requires { vector.operator View(); }) {
    return vector.operator View();
  } else {
    static_assert(is_never<X>, "spardial: the vector is changed in place, so it must be a dense "
                               "vector or view that is not const, or a range of one");
    return Vector<ValueOf<X>>();
  }
}

} // namespace detail

/// The elements that a selector for each dimension chooses. A selector is `all`, `range(first,
/// end)`, a range of indices in any order with repeats allowed, or a mask of bool as long as the
/// dimension. A range or an index outside the tensor, or a mask of another length, throws
/// ShapeError on assignment.
///
/// Selectors are read now, but a tensor of integers is an operand like any other. Of a product,
/// only the chosen part is computed. A slice of a dense tensor or view can be assigned to.
template <Operand E, class Rows = detail::IndexBraces, class Cols = detail::IndexBraces,
          class... More>
[[nodiscard]] auto slice(E&& tensor, Rows&& rows, Cols&& cols, More&&... more) {
  return detail::make_slice(std::forward<E>(tensor), std::forward<Rows>(rows),
                            std::forward<Cols>(cols), std::forward<More>(more)...);
}

template <Operand E, class Selector = detail::IndexBraces>
[[nodiscard]] auto slice(E&& vector, Selector&& selector) {
  return detail::make_slice(std::forward<E>(vector), std::forward<Selector>(selector));
}

// Braces around bools are a mask. Without these overloads they would become the indices 0 and 1.

template <Operand E, std::same_as<bool> Bool>
[[nodiscard]] auto slice(E&& vector, std::initializer_list<Bool> mask) {
  return detail::make_slice(std::forward<E>(vector), mask);
}

template <Operand E, std::same_as<bool> Bool, class Cols = detail::IndexBraces, class... More>
[[nodiscard]] auto slice(E&& tensor, std::initializer_list<Bool> rows, Cols&& cols,
                         More&&... more) {
  return detail::make_slice(std::forward<E>(tensor), rows, std::forward<Cols>(cols),
                            std::forward<More>(more)...);
}

template <Operand E, std::same_as<bool> Bool, class Rows = detail::IndexBraces, class... More>
[[nodiscard]] auto slice(E&& tensor, Rows&& rows, std::initializer_list<Bool> cols,
                         More&&... more) {
  return detail::make_slice(std::forward<E>(tensor), std::forward<Rows>(rows), cols,
                            std::forward<More>(more)...);
}

template <Operand E, std::same_as<bool> Bool, class... More>
[[nodiscard]] auto slice(E&& tensor, std::initializer_list<Bool> rows,
                         std::initializer_list<Bool> cols, More&&... more) {
  return detail::make_slice(std::forward<E>(tensor), rows, cols, std::forward<More>(more)...);
}

} // namespace spardial
