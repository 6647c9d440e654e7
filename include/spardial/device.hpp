// Running an expression of the host's tensors on a device, copies included. To keep tensors on an
// NVIDIA GPU between calls, see cuda.hpp.
#pragma once

#include <spardial/detail/device_kind.hpp>
#include <spardial/view.hpp>

#include <string>

namespace spardial {

/// cpu, cuda, opencl or vulkan.
using Device = detail::Device;

namespace detail {

SPARDIAL_API void evaluate_on(Device device, CallSite& site, Arguments arguments);
SPARDIAL_API std::string explain_on(Device device, const Graph& graph, Arguments arguments);

template <class T, class F, bool owns_destination, class E>
void run_on(Device device, const Descriptor& destination, const E& expression) {
  static_assert(!is_on_device<E>, "spardial: an expression of device tensors runs where they are");
  Call<T, F, owns_destination, E>::template run_by<evaluate_on>(
      const_cast<Descriptor&>(destination), expression, device);
}

} // namespace detail

/// What a device is called. Opens its driver, and throws DeviceError, which says what is missing,
/// if there is none that can run kernels.
[[nodiscard]] SPARDIAL_API std::string device_name(Device device);

/// `destination = expression` on a device, whatever SPARDIAL_DEVICE says. It returns with the
/// result in place. Throws DeviceError if the device is absent, is full or cannot run it.
template <class T, class F, Operand E>
void assign_on(Device device, Tensor<T, F>& destination, const E& expression) {
  detail::run_on<T, F, true>(device, destination.head(), expression);
}

template <class T, class F, Operand E>
void assign_on(Device device, TensorView<T, F> destination, const E& expression) {
  static_assert(!std::is_const_v<T>, "spardial: a view of const data cannot be assigned to");
  detail::run_on<std::remove_const_t<T>, F, false>(device, destination.descriptor().head,
                                                   expression);
}

/// `eval(expression)` in the same way. For a number, give it lazy::dot or its kin.
template <Operand E> [[nodiscard]] auto eval_on(Device device, const E& expression) {
  static_assert(E::rank >= 0, "spardial: the rank of an einsum is not known at compile time; "
                              "use assign_on");
  using T = detail::ValueOf<E>;
  if constexpr (E::rank > 0) {
    Tensor<T, detail::FormatOf<E>> result;
    assign_on(device, result, expression);
    return result;
  } else {
    T number{};
    detail::Descriptor destination;
    destination.values = &number;
    detail::run_on<T, Dense<0>, false>(device, destination, expression);
    return number;
  }
}

/// As explain(), with the path that each kernel takes. It needs no device.
template <Operand E> [[nodiscard]] std::string explain_on(Device device, const E& expression) {
  const detail::Call<detail::ValueOf<E>, detail::FormatOf<E>, true, E> call(nullptr, expression);
  return detail::explain_on(device, call.graph, call.arguments());
}

} // namespace spardial
