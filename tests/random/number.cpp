#include "number.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <vector>

namespace random_test {
namespace {

using spardial::detail::is_complex_type;
using spardial::detail::with_element_type;

// The bounds follow one order of evaluation. This leaves room for the others.
constexpr Real slack = 4;

// In units of the last place, for sqrt, exp and their kin.
constexpr Real function_error = 8;

// The same for a sum of any length in single precision.
constexpr Real long_sum_error = 32;

struct Precision {
  Real epsilon;
  Real smallest;
  Real largest;
};

Precision precision_of(ElementType type) {
  switch (real_type(type)) {
  case ElementType::f16:
    return {0x1p-10L, 0x1p-24L, 65504};
  case ElementType::bf16:
    return {0x1p-7L, 0x1p-126L, 0x1p120L};
  case ElementType::f32:
    return {0x1p-23L, 0x1p-126L, 0x1p120L};
  default:
    return {0x1p-52L, 0x1p-1022L, 0x1p1000L};
  }
}

Real size_of(Complex value) { return std::abs(value.real()) + std::abs(value.imag()); }

Number truth(bool value) { return exactly(value ? 1 : 0); }

std::uint64_t bits_of(Real whole) {
  return whole < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(whole))
                   : static_cast<std::uint64_t>(whole);
}

Complex nearest(Complex value, ElementType type) {
  std::complex<double> room;
  store(type, &room, value);
  return load(type, &room);
}

Number wrapped(std::uint64_t bits, ElementType type) {
  return exactly(nearest(static_cast<Real>(bits), type));
}

Number inexact(Number number, ElementType type) {
  const Precision precision = precision_of(type);
  number.error += (precision.epsilon * number.magnitude) + precision.smallest;
  if (!(number.magnitude + (slack * number.error) < precision.largest)) {
    throw Undecided();
  }
  return number;
}

// Small multiples of 1/256 add and multiply exactly, in any order.
Number rounded(const Number& number, ElementType type) {
  if (!is_finite(number)) {
    return convert(exactly(number.value), type);
  }
  const Complex steps = number.value * Real{256};
  const bool is_exact = number.error == 0 &&
                        number.magnitude * 256 * precision_of(type).epsilon < 1 &&
                        steps == Complex(std::rint(steps.real()), std::rint(steps.imag()));
  return is_exact ? number : inexact(number, type);
}

void require_known_sign(const Number& number) {
  if (number.error > 0 && size_of(number.value) <= slack * number.error) {
    throw Undecided();
  }
}

bool are_apart(const Number& a, const Number& b) {
  const Real error = a.error + b.error;
  return error == 0 || !(size_of(a.value - b.value) <= slack * error);
}

Number compare(Function function, const Number& a, const Number& b) {
  if (!are_apart(a, b)) {
    throw Undecided();
  }
  if (function == Function::less || function == Function::less_equal) {
    return truth(a.value.real() < b.value.real() ||
                 (function == Function::less_equal && a.value == b.value));
  }
  return truth((a.value == b.value) == (function == Function::equal));
}

Number extreme(Function function, const Number& a, const Number& b) {
  if (std::isnan(a.value.real()) || std::isnan(b.value.real())) {
    return exactly(not_a_number);
  }
  Number chosen = (a.value.real() < b.value.real()) == (function == Function::min) ? a : b;
  if (!are_apart(a, b)) {
    chosen.error = std::max(a.error, b.error);
  }
  return chosen;
}

Number compute_integer(Function function, ElementType type, Real a, Real b) {
  switch (function) {
  case Function::add:
    return wrapped(bits_of(a) + bits_of(b), type);
  case Function::saturating_add:
    return exactly(std::clamp(a + b, min_integer(type), greatest_integer(type)));
  case Function::subtract:
    return wrapped(bits_of(a) - bits_of(b), type);
  case Function::multiply:
    return wrapped(bits_of(a) * bits_of(b), type);
  case Function::divide: {
    const std::uint64_t quotient = b == 0 ? 0 : bits_of(std::abs(a)) / bits_of(std::abs(b));
    return wrapped((a < 0) == (b < 0) ? quotient : 0 - quotient, type);
  }
  case Function::negate:
    return wrapped(0 - bits_of(a), type);
  case Function::abs:
    return wrapped(bits_of(std::abs(a)), type);
  default:
    throw std::logic_error("not a function of integers");
  }
}

Number multiply(const Number& a, const Number& b, ElementType type) {
  if (!is_finite(a) || !is_finite(b)) {
    require_known_sign(a);
    require_known_sign(b);
    return exactly(a.value.real() * b.value.real());
  }
  const Real error = (a.error * size_of(b.value)) + (b.error * (size_of(a.value) + a.error));
  return rounded({a.value * b.value, error, a.magnitude * b.magnitude}, type);
}

Number divide(const Number& a, const Number& b, ElementType type) {
  if (is_zero(b)) {
    // The sign of a computed 0, and so of the quotient, depends on the order of evaluation.
    if (!is_zero(a) && !std::isnan(a.value.real())) {
      throw Undecided();
    }
    return convert(exactly(not_a_number), type);
  }
  if (!is_finite(a) || !is_finite(b)) {
    return exactly(a.value.real() / b.value.real());
  }
  const Complex value = a.value / b.value;
  const Real divisor = std::abs(b.value) - b.error;
  const Real error = (a.error + (size_of(value) * b.error)) / divisor;
  if (is_complex(type) && a.magnitude > 0) {
    return inexact({value, error, function_error * a.magnitude / divisor}, type);
  }
  return rounded({value, error, a.magnitude / divisor}, type);
}

template <class T> T elementary(Function function, T a, T b) {
  switch (function) {
  case Function::pow:
    return std::pow(a, b);
  case Function::sqrt:
    return std::sqrt(a);
  case Function::exp:
    return std::exp(a);
  case Function::log:
    return std::log(a);
  case Function::tanh:
    return std::tanh(a);
  case Function::sin:
    return std::sin(a);
  case Function::cos:
    return std::cos(a);
  default:
    return std::abs(a);
  }
}

// Keeps away from poles and branch cuts, and from errors too wide to be probed at their ends.
void require_smooth(Function function, ElementType type, const Number& a, const Number& b) {
  const bool has_cut =
      function == Function::pow || function == Function::sqrt || function == Function::log;
  if (has_cut) {
    require_known_sign(a);
  }
  const bool at_cut = has_cut && is_complex(type) && a.value.real() < 0 &&
                      std::abs(a.value.imag()) <= slack * a.error;
  const bool at_pole = function == Function::pow && is_zero(a) &&
                       (is_complex(type) ? b.value.real() <= 0 : b.value.real() < 0);
  const bool may_be_whole = function == Function::pow && b.error > 0 && !(a.value.real() > 0);
  if (at_cut || at_pole || may_be_whole || a.error + b.error > 0.05L) {
    throw Undecided();
  }
}

Number compute_elementary(Function function, ElementType type, const Number& a, const Number& b) {
  require_smooth(function, type, a, b);
  const auto at = [&](Complex x, Complex y) {
    return is_complex(type) ? elementary(function, x, y)
                            : Complex(elementary(function, x.real(), y.real()));
  };
  Number result = exactly(at(a.value, b.value));
  const bool from_exact = a.error + b.error == 0;
  if (!is_finite(result) || (from_exact && result.magnitude == 0)) {
    return convert(result, type);
  }
  std::vector<Complex> directions{1, -1};
  if (is_complex(type)) {
    directions.insert(directions.end(), {Complex(0, 1), Complex(0, -1)});
  }
  for (const Complex direction : directions) {
    if (!from_exact) {
      result.error += size_of(at(a.value + (direction * a.error), b.value) - result.value) +
                      size_of(at(a.value, b.value + (direction * b.error)) - result.value);
    }
  }
  // Complex functions are built from real ones, whose errors need not shrink with the result.
  const Real scale = is_complex(type) ? (1 + result.magnitude) * (1 + b.magnitude) : 0;
  result.error += function_error * precision_of(type).epsilon * (result.magnitude + scale);
  return inexact(result, type);
}

Number compute_floating(Function function, ElementType type, const Number& a, const Number& b) {
  switch (function) {
  case Function::add:
    return rounded({a.value + b.value, a.error + b.error, a.magnitude + b.magnitude}, type);
  case Function::subtract:
    return rounded({a.value - b.value, a.error + b.error, a.magnitude + b.magnitude}, type);
  case Function::multiply:
    return multiply(a, b, type);
  case Function::divide:
    return divide(a, b, type);
  case Function::negate:
    return {-a.value, a.error, a.magnitude};
  case Function::abs:
    return is_complex(type) ? compute_elementary(function, type, a, b)
                            : Number{std::abs(a.value.real()), a.error, a.magnitude};
  default:
    return compute_elementary(function, type, a, b);
  }
}

} // namespace

Number exactly(Complex value) { return {value, 0, size_of(value)}; }

bool is_finite(const Number& number) { return std::isfinite(size_of(number.value)); }

bool is_zero(const Number& number) {
  require_known_sign(number);
  return number.value == Complex();
}

bool admits(const Number& expected, Complex actual) {
  if (std::isnan(size_of(expected.value))) {
    return std::isnan(actual.real());
  }
  return actual == expected.value || size_of(actual - expected.value) <= slack * expected.error;
}

Number convert(const Number& number, ElementType type) {
  if (type == ElementType::boolean) {
    return truth(!is_zero(number));
  }
  if (!is_finite(number)) {
    // The plain formula for complex products gives infinities no one meaning.
    if (is_complex(type)) {
      throw Undecided();
    }
    return number;
  }
  if (number.error > 0) {
    return inexact(number, type);
  }
  const Complex value = nearest(number.value, type);
  if (value == number.value) {
    return number;
  }
  // A half may be reached through a float, and so be rounded twice.
  const bool rounds_twice =
      is_half(type) && nearest(number.value, ElementType::f32) != number.value;
  return rounds_twice && std::isfinite(value.real()) ? inexact(number, type) : exactly(value);
}

Number compute(Function function, ElementType type, const Number& left, const Number& right) {
  type = computed_type(type);
  const Number a = convert(left, type);
  const Number b = convert(right, type);
  switch (function) {
  case Function::logical_and:
    return truth(!is_zero(a) && !is_zero(b));
  case Function::logical_or:
    return truth(!is_zero(a) || !is_zero(b));
  case Function::less:
  case Function::less_equal:
  case Function::equal:
  case Function::not_equal:
    return compare(function, a, b);
  case Function::min:
  case Function::max:
    return extreme(function, a, b);
  case Function::real:
    return {a.value.real(), a.error, a.magnitude};
  case Function::imag:
    return is_complex(type) ? Number{a.value.imag(), a.error, a.magnitude} : Number{};
  case Function::conj:
    return {std::conj(a.value), a.error, a.magnitude};
  default:
    return is_integer(type) ? compute_integer(function, type, a.value.real(), b.value.real())
                            : compute_floating(function, type, a, b);
  }
}

Number accumulate(ElementType type, const Number& sum, const Number& term) {
  Number next = compute(Function::add, type, sum, term);
  if (real_type(computed_type(type)) == ElementType::f32) {
    const Precision precision = precision_of(ElementType::f32);
    next.error =
        std::min(next.error, std::max(sum.error + term.error + precision.smallest,
                                      long_sum_error * precision.epsilon * next.magnitude));
  }
  return next;
}

Number after_roundings(Number number, ElementType type, Real roundings) {
  if (!is_finite(number) || number.magnitude == 0) {
    return number;
  }
  number.error += roundings * precision_of(type).epsilon * number.magnitude;
  return inexact(number, type);
}

Real min_integer(ElementType type) {
  return nearest(-1, type).real() < 0 ? -greatest_integer(type) - 1 : 0;
}

Real greatest_integer(ElementType type) {
  return with_element_type(type, []<class T>(T) -> Real {
    if constexpr (std::integral<T>) {
      return std::numeric_limits<T>::max();
    } else {
      throw std::logic_error("not an integer type");
    }
  });
}

std::size_t bytes_of(ElementType type) {
  return with_element_type(type, [](auto zero) { return sizeof(zero); });
}

Complex load(ElementType type, const void* address) {
  if (type == ElementType::boolean) {
    // As a byte, so that one that is neither 0 nor 1 shows.
    return *static_cast<const std::uint8_t*>(address);
  }
  return with_element_type(type, [&]<class T>(T value) {
    std::memcpy(static_cast<void*>(&value), address, sizeof(T));
    if constexpr (is_complex_type<T>) {
      return Complex(value);
    } else {
      return Complex(static_cast<Real>(value));
    }
  });
}

void store(ElementType type, void* address, Complex value) {
  with_element_type(type, [&]<class T>(T stored) {
    if constexpr (is_complex_type<T>) {
      stored = T(value);
    } else if constexpr (std::integral<T>) {
      stored = static_cast<T>(bits_of(value.real()));
    } else {
      stored = spardial::detail::convert_number<T>(value.real());
    }
    std::memcpy(address, &stored, sizeof(T));
  });
}

} // namespace random_test
