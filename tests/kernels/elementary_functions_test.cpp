// The functions that kernels compute themselves, against libm in long double, and the softmax.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

namespace {

template <class T> using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T> std::vector<T> special_numbers() {
  using Limits = std::numeric_limits<T>;
  const T greatest_odd = (2 / Limits::epsilon()) - 1;
  std::vector<T> numbers;
  for (const T number : {T(0), T(0.5), T(1), T(2), T(2.5), T(3), greatest_odd, greatest_odd + 1,
                         Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(),
                         Limits::quiet_NaN()}) {
    numbers.insert(numbers.end(), {number, -number});
  }
  return numbers;
}

// Any bits, moderate numbers, the whole range of exp, and the neighbours of multiples of pi / 2.
template <class T> std::vector<T> function_arguments(unsigned seed = 1) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<T> unit(-1, 1);
  const T least_exponent = std::log(std::numeric_limits<T>::denorm_min());
  std::vector<T> numbers = special_numbers<T>();
  for (int draw = 0; draw < 8000; ++draw) {
    const long double quarters = std::round(std::exp2(40.0L * std::abs(unit(random))));
    numbers.insert(numbers.end(), {std::bit_cast<T>(static_cast<BitsOf<T>>(random())), unit(random),
                                   4 * unit(random), (least_exponent - 2) * unit(random),
                                   static_cast<T>(quarters * std::numbers::pi_v<long double> / 2)});
  }
  return numbers;
}

template <class T> bool is_same_number(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <class T> bool is_within_two_places(T computed, long double exact) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (!std::isfinite(rounded) || exact == 0) {
    return is_same_number(computed, rounded);
  }
  const int place = std::max(std::ilogb(exact) + 1, Limits::min_exponent) - Limits::digits;
  return std::abs(computed - exact) < std::ldexp(2.0L, place) &&
         std::signbit(computed) == std::signbit(rounded);
}

template <class T, class Function> void check_function(const char* name, Function function) {
  const std::vector<T> x = function_arguments<T>();
  const sd::Vector<T> y = sd::map(function, sd::vector_view(x.data(), std::ssize(x)));
  std::vector<T> inaccurate;
  for (std::int64_t k = 0; k < y.size(); ++k) {
    if (!is_within_two_places(y[k], function(static_cast<long double>(x[k])))) {
      inaccurate.push_back(x[k]);
    }
  }
  // Short pieces put the same values into other lanes, into tails, and beside other neighbours.
  std::vector<T> inconsistent;
  for (std::int64_t length = 1, first = 0; length < 40; first += length++) {
    const sd::Vector<T> piece = sd::map(function, sd::vector_view(&x[first], length));
    for (std::int64_t k = 0; k < length; ++k) {
      if (!is_same_number(piece[k], y[first + k])) {
        inconsistent.push_back(x[first + k]);
      }
    }
  }
  CAPTURE(name, inaccurate, inconsistent);
  CHECK(inaccurate.empty());
  CHECK(inconsistent.empty());
}

template <class T> sd::Vector<T> powers_of(const std::vector<T>& x, const std::vector<T>& y) {
  return sd::map([](auto a, auto b) { return pow(a, b); }, sd::vector_view(x.data(), std::ssize(x)),
                 sd::vector_view(y.data(), std::ssize(y)));
}

} // namespace

TEMPLATE_TEST_CASE("functions are within 2 units in the last place, in any lane", "[kernels]",
                   float, double) {
  using std::cos, std::exp, std::log, std::sin, std::tanh;
  check_function<TestType>("exp", [](auto x) { return exp(x); });
  check_function<TestType>("log", [](auto x) { return log(x); });
  check_function<TestType>("sin", [](auto x) { return sin(x); });
  check_function<TestType>("cos", [](auto x) { return cos(x); });
  check_function<TestType>("tanh", [](auto x) { return tanh(x); });
}

TEMPLATE_TEST_CASE("pow is within 2 units in the last place, with the special cases of C",
                   "[kernels]", float, double) {
  using T = TestType;
  std::vector<T> x;
  std::vector<T> y;
  std::mt19937_64 random(GENERATE(2U));
  std::uniform_real_distribution<T> unit(-1, 1);
  const T least_exponent = std::log(std::numeric_limits<T>::denorm_min());
  for (const T base : function_arguments<T>()) {
    // The results cover the type's whole range. Only whole exponents suit a negative base.
    const T exponent = (least_exponent - 2) * unit(random) / std::log(std::abs(base));
    x.push_back(base);
    y.push_back(base < 0 ? std::round(exponent) : exponent);
  }
  for (const T base : special_numbers<T>()) {
    for (const T exponent : special_numbers<T>()) {
      x.push_back(base);
      y.push_back(exponent);
    }
  }
  const sd::Vector<T> powers = powers_of(x, y);
  std::vector<T> inaccurate;
  for (std::int64_t k = 0; k < powers.size(); ++k) {
    if (!is_within_two_places(powers[k], std::pow(static_cast<long double>(x[k]), y[k]))) {
      inaccurate.insert(inaccurate.end(), {x[k], y[k]});
    }
  }
  CAPTURE(inaccurate);
  CHECK(inaccurate.empty());
}

TEMPLATE_TEST_CASE("a whole power that the type can hold is exact", "[kernels]", float, double) {
  using T = TestType;
  std::vector<T> x;
  std::vector<T> y;
  std::vector<T> expected;
  for (int base = -300; base <= 300; ++base) {
    T power = 1;
    for (int exponent = 0; exponent < 50 && std::abs(power) * std::numeric_limits<T>::epsilon() < 1;
         ++exponent) {
      x.push_back(static_cast<T>(base));
      y.push_back(static_cast<T>(exponent));
      expected.push_back(power);
      power *= x.back();
    }
  }
  const sd::Vector<T> powers = powers_of(x, y);
  CHECK(std::vector(powers.data(), powers.data() + powers.size()) == expected);
}

TEST_CASE("a softmax of floats is right for rows of every length, and a NaN spoils only its own",
          "[kernels]") {
  const test::Grid numbers = test::random_grid(40, 40, 1);
  const test::Grid scores(40, 40, [&](auto i, auto j) {
    if (j >= i) {
      return test::Cell();
    }
    return i % 9 == 8 && j == i / 3 ? test::not_a_number
                                    : (i == 20 && j == 4 ? -test::infinity : numbers(i, j));
  });
  const sd::CsrMatrix<float> P = sd::row_softmax(test::make<sd::CsrMatrix<float>>(scores));
  CHECK(test::entries_of(P).is_near(test::row_softmax(scores), 1e-6));
}

TEMPLATE_TEST_CASE("Complex roots and exponentials are the C library's, at any size", "[kernels]",
                   float, double) {
  using Complex = std::complex<TestType>;
  using Limits = std::numeric_limits<TestType>;
  const TestType overflows = std::log(Limits::max()) + TestType{0.25};
  std::vector<TestType> parts{0, Limits::min(), Limits::max(), Limits::infinity(), overflows};
  for (int k = -12; k < 9; ++k) {
    parts.push_back(static_cast<TestType>(std::pow(1.9, k)));
    parts.push_back(static_cast<TestType>(std::pow(2.0, k * Limits::max_exponent / 13)));
  }
  std::vector<Complex> points;
  for (const TestType x : parts) {
    for (const TestType y : parts) {
      points.insert(points.end(), {{x, y}, {-x, y}, {x, -y}, {-x, -y}});
    }
  }
  const sd::Vector<Complex> z(points);
  const auto check = [&](const sd::Vector<Complex>& found, const auto& function) {
    for (std::int64_t k = 0; k < z.size(); ++k) {
      const std::complex<long double> exact = function(std::complex<long double>(z[k]));
      const auto is_close = [](TestType part, long double precise) {
        const auto rounded = static_cast<TestType>(precise);
        if (!std::isfinite(rounded)) {
          return std::isnan(rounded) ? std::isnan(part) : part == rounded;
        }
        return std::abs(part - precise) <=
               (4 * Limits::epsilon() * std::abs(precise)) + Limits::min();
      };
      if (!is_close(found[k].real(), exact.real()) || !is_close(found[k].imag(), exact.imag())) {
        FAIL("at " << z[k] << ": " << found[k] << " is not " << exact);
      }
    }
    SUCCEED();
  };
  check(sd::sqrt(z), [](auto value) { return std::sqrt(value); });
  check(sd::exp(z), [](auto value) { return std::exp(value); });
}
