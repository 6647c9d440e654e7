#include "support/catch.hpp"

#include <spardial/half.hpp>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace {

template <class Half> constexpr int fraction_bits = std::is_same_v<Half, sd::Float16> ? 10 : 7;
template <class Half> constexpr int infinity_bits = 0x8000 - (1 << fraction_bits<Half>);

/// IEEE 754's formula, under which the bits of infinity give the next power of two.
template <class Half> double magnitude_of(int bits) {
  constexpr int one = 1 << fraction_bits<Half>;
  constexpr int bias = (0x4000 / one) - 1;
  const int exponent = bits / one;
  return exponent == 0 ? std::ldexp(bits, 1 - bias - fraction_bits<Half>)
                       : std::ldexp(one + (bits % one), exponent - bias - fraction_bits<Half>);
}

} // namespace

TEMPLATE_TEST_CASE("Every 16-bit pattern widens exactly and narrows back", "[half]", sd::Float16,
                   sd::BFloat16) {
  for (int bits = 0; bits <= 0xFFFF; ++bits) {
    CAPTURE(bits);
    TestType half;
    half.bits = static_cast<std::uint16_t>(bits);
    const float wide = half;
    const int magnitude = bits & 0x7FFF;
    if (magnitude > infinity_bits<TestType>) {
      REQUIRE((std::isnan(wide) && std::isnan(static_cast<float>(TestType(wide)))));
    } else {
      const double expected = magnitude == infinity_bits<TestType>
                                  ? std::numeric_limits<double>::infinity()
                                  : magnitude_of<TestType>(magnitude);
      REQUIRE((std::abs(wide) == expected && std::signbit(wide) == (bits >= 0x8000) &&
               TestType(wide).bits == bits));
    }
  }
}

TEMPLATE_TEST_CASE("A float narrows to the nearest half, and a tie to the even one", "[half]",
                   sd::Float16, sd::BFloat16) {
  constexpr float largest = std::numeric_limits<float>::max();
  for (int below = 0; below < infinity_bits<TestType>; ++below) {
    CAPTURE(below);
    const auto tie =
        static_cast<float>((magnitude_of<TestType>(below) + magnitude_of<TestType>(below + 1)) / 2);
    const int even = below + (below % 2);
    REQUIRE((TestType(tie).bits == even && TestType(-tie).bits == 0x8000 + even &&
             TestType(std::nextafter(tie, 0.0F)).bits == below &&
             TestType(std::nextafter(tie, largest)).bits == below + 1));
  }
  CHECK(TestType(largest).bits == infinity_bits<TestType>);
  // Its whole payload lies in the bits that are dropped.
  CHECK(std::isnan(static_cast<float>(TestType(std::bit_cast<float>(0x7F80'0001U)))));
}
