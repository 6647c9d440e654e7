// exp in single precision, which kernels compute themselves, and the softmax that rests on it.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

TEST_CASE("exp of a float is within 2 units in the last place", "[kernels]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> inputs{0.0F,      -0.0F,     infinity, -infinity,
                            88.72283F, 88.72284F, -103.97F, -103.98F};
  for (std::uint64_t bits = 0; bits < (std::uint64_t{1} << 32U); bits += 9973) {
    inputs.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  const sd::Vector<float> y =
      sd::map([](auto x) { return exp(x); }, sd::vector_view(inputs.data(), std::ssize(inputs)));
  std::vector<float> wrong;
  for (std::int64_t k = 0; k < y.size(); ++k) {
    const auto expected = static_cast<float>(std::exp(static_cast<double>(inputs[k])));
    const std::int64_t apart =
        std::int64_t{std::bit_cast<std::int32_t>(y[k])} - std::bit_cast<std::int32_t>(expected);
    const bool is_exact = expected == 0 || expected == infinity || inputs[k] == 0;
    if (std::isnan(expected) ? !std::isnan(y[k]) : std::abs(apart) > (is_exact ? 0 : 1)) {
      wrong.push_back(inputs[k]);
    }
  }
  CAPTURE(wrong);
  CHECK(wrong.empty());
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
