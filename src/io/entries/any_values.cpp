#include "io/entries/any_values.hpp"

#include "io/text/number_parsing.hpp"
#include "support/caller.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace spardial::io {
namespace {

/// This type holds every value of every element type.
using Exact = std::complex<long double>;

template <class T> Exact load_exactly(const void* from) {
  const T value = *static_cast<const T*>(from);
  if constexpr (detail::is_complex_type<T>) {
    return {value.real(), value.imag()};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<long double>(value);
  } else {
    return static_cast<float>(value);
  }
}

/// Stores a value as T. Returns false if T cannot hold it.
template <class T> bool store_checked(Exact value, void* to) {
  if constexpr (detail::is_complex_type<T>) {
    using Real = typename T::value_type;
    return store_checked<Real>(value.real(), to) &&
           store_checked<Real>(value.imag(), static_cast<Real*>(to) + 1);
  } else if constexpr (std::is_integral_v<T>) {
    const long double real = value.real();
    const bool fits = real == std::trunc(real) && real >= std::numeric_limits<T>::min() &&
                      real <= std::numeric_limits<T>::max();
    *static_cast<T*>(to) = fits ? static_cast<T>(real) : T{};
    return fits;
  } else {
    *static_cast<T*>(to) = detail::convert_number<T>(value.real());
    return std::isinf(value.real()) || !std::isinf(load_exactly<T>(to).real());
  }
}

} // namespace

AnyValues AnyValues::ones(detail::ElementType type, std::int64_t count) {
  AnyValues one{detail::ElementType::u8, {1}};
  one.convert(type, "");
  AnyValues values{type, std::vector<char>(static_cast<std::size_t>(count) * one.bytes.size())};
  const detail::ValueArray items = values.items();
  for (std::int64_t position = 0; position < count; ++position) {
    items.set(position, one.bytes.data());
  }
  return values;
}

void AnyValues::add_word(std::string_view word, const LineReader& lines) {
  detail::with_element_type(type, [&]<class T>(T) {
    const T value = parse_value<detail::RealOf<T>>(word, lines);
    add(&value);
  });
}

void AnyValues::convert(detail::ElementType other, const std::string& label) {
  if (other == type) {
    return;
  }
  if (detail::is_complex(type) && !detail::is_complex(other)) {
    throw ParseError(fmt::format("{} is complex, but the tensor is not; {}", label,
                                 advise_type(detail::ElementType::c128)));
  }
  const auto load = detail::with_element_type(type, []<class T>(T) { return &load_exactly<T>; });
  const auto store = detail::with_element_type(other, []<class T>(T) { return &store_checked<T>; });
  const std::int64_t count = size();
  AnyValues converted{other, std::vector<char>(count * detail::size_of(other))};
  const detail::ValueArray from = items();
  const detail::ValueArray to = converted.items();
  for (std::int64_t position = 0; position < count; ++position) {
    if (const Exact value = load(from[position]); !store(value, to[position])) {
      const std::string imaginary = value.imag() == 0 ? "" : fmt::format("{:+g}i", value.imag());
      throw ParseError(fmt::format("{} has {:g}{} at position {}, which {} cannot hold; "
                                   "{}",
                                   label, value.real(), imaginary, position, detail::name_of(other),
                                   advise_type(type)));
    }
  }
  *this = std::move(converted);
}

} // namespace spardial::io
