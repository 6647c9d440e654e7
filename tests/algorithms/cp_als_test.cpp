#include "algorithms/samples.hpp"

#include <array>
#include <limits>

namespace {

// A cube whose element at each position, in row-major order, is known.
template <std::size_t rank> struct Cube {
  static constexpr int side = 6;
  std::vector<double> values;

  static std::array<int, rank> coordinates(int position) {
    std::array<int, rank> at{};
    for (std::size_t mode = rank; mode-- > 0; position /= side) {
      at[mode] = position % side;
    }
    return at;
  }

  template <class Factors>
  static double element(const Factors& factors, const sd::Vector<double>& weights, int position) {
    double sum = 0;
    for (int r = 0; r < weights.size(); ++r) {
      double term = weights[r];
      for (std::size_t mode = 0; mode < rank; ++mode) {
        term *= factors[mode](coordinates(position)[mode], r);
      }
      sum += term;
    }
    return sum;
  }

  explicit Cube(int components) {
    std::mt19937 random(components);
    std::array<sd::Matrix<double>, rank> factors;
    for (auto& factor : factors) {
      factor = sd::Matrix<double>(side, components);
      std::ranges::generate(factor,
                            [&] { return random() % 4 == 0 ? 0 : test::draw<double>(random); });
    }
    const sd::Vector<double> ones(components, 1.0);
    for (int position = 0; position < std::pow(side, rank); ++position) {
      values.push_back(element(factors, ones, position));
    }
  }

  template <class Tensor> [[nodiscard]] Tensor sparse() const {
    std::array<std::vector<int>, rank> lists;
    std::vector<double> stored;
    for (int position = 0; position < std::ssize(values); ++position) {
      if (values[position] != 0) {
        stored.push_back(values[position]);
        for (std::size_t mode = 0; mode < rank; ++mode) {
          lists[mode].push_back(coordinates(position)[mode]);
        }
      }
    }
    typename Tensor::Extents extents;
    extents.fill(side);
    return Tensor::from_coo(extents, lists, stored);
  }

  template <class Model> [[nodiscard]] double residual(const Model& model) const {
    double error = 0;
    double size = 0;
    for (int position = 0; position < std::ssize(values); ++position) {
      error += std::pow(values[position] - element(model.factors, model.weights, position), 2);
      size += std::pow(values[position], 2);
    }
    return std::sqrt(error / size);
  }
};

using Csf3 = sd::CsfTensor<double, 3>;
using Coo4 = sd::CooTensor<double, 4>;

} // namespace

TEMPLATE_TEST_CASE("CP-ALS recovers a tensor of low rank, with components to spare too", "[cp_als]",
                   Csf3, Coo4) {
  const int components = GENERATE(1, 3);
  const Cube<TestType::rank> cube(components);

  const auto model =
      sd::cp_als(cube.template sparse<TestType>(), 3, {.tolerance = 1e-7, .max_iterations = 1000});

  CAPTURE(components, model.message());
  CHECK(model.converged());
  CHECK(cube.residual(model) < 1e-5);
}

TEST_CASE("CP-ALS lowers the residual that it reports, with columns of norm 1", "[cp_als]") {
  const Cube<3> cube(7);
  double before = 1;
  const auto falls = [&](const sd::Progress& now) {
    return now.residual < std::exchange(before, now.residual);
  };

  const auto model = sd::cp_als(cube.sparse<Csf3>(), 3, {.max_iterations = 5, .progress = falls});

  CHECK(model.outcome == sd::Outcome::iteration_limit);
  CHECK(std::abs(cube.residual(model) - model.residual) < 1e-12);
  for (const auto& factor : model.factors) {
    double square = 0;
    for (int i = 0; i < factor.rows(); ++i) {
      square += factor(i, 2) * factor(i, 2);
    }
    CHECK(std::abs(square - 1) < 1e-12);
  }
}

TEST_CASE("the size of its tensor does not matter to CP-ALS", "[cp_als]") {
  const double size = GENERATE(1e-200, 1e200);
  const Cube<3> cube(1);
  auto model = sd::cp_als(Csf3(size * cube.sparse<Csf3>()), 1);
  model.weights[0] /= size;
  CHECK(model.converged());
  CHECK(cube.residual(model) < 1e-12);
}

TEST_CASE("CP-ALS takes a tensor of zeros, names a NaN, and needs a component", "[cp_als]") {
  const auto zero = sd::cp_als(Csf3(2, 0, 4), 3);
  CHECK(zero.converged());
  CHECK(test::elements(zero.weights) == std::vector<double>(3));

  auto X = Cube<3>(3).sparse<Csf3>();
  CHECK(sd::cp_als(X, 3, test::cancel_after(1)).outcome == sd::Outcome::cancelled);
  X.values()[0] = std::numeric_limits<double>::quiet_NaN();
  CHECK(sd::cp_als(X, 3).outcome == sd::Outcome::not_finite);
  CHECK(std::isnan(sd::cp_als(X, 3).weights[0]));
  test::check_throws<sd::ShapeError>([&] { return sd::cp_als(X, 0); }, {"0 components"});
}
