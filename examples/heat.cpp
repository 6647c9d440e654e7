// The heat equation on a unit square of linear triangles, whose conductivity grows with the
// temperature. So the system is assembled from its elements again at each implicit step.
#include <spardial/algorithms.hpp>
#include <spardial/spardial.hpp>

#include <array>
#include <exception>
#include <iomanip>
#include <iostream>
#include <vector>

namespace sd = spardial;

int main() try {
  constexpr int cells = 16;
  constexpr int side = cells + 1;
  constexpr int nodes = side * side;
  constexpr double time_step = 0.01;

  // The first corner of each triangle has the right angle.
  std::vector<std::array<int, 3>> triangles;
  for (int y = 0; y < cells; ++y) {
    for (int x = 0; x < cells; ++x) {
      const int node = (y * side) + x;
      triangles.push_back({node, node + 1, node + side});
      triangles.push_back({node + side + 1, node + side, node + 1});
    }
  }
  const sd::Matrix<double> stiffness{{1, -0.5, -0.5}, {-0.5, 0.5, 0}, {-0.5, 0, 0.5}};

  // Where each value of each element belongs, and the share of the area that each node has.
  std::vector<int> rows;
  std::vector<int> cols;
  sd::Vector<double> mass(nodes);
  for (const auto& corners : triangles) {
    for (const auto [a, b, value] : stiffness.entries()) {
      rows.push_back(corners[a]);
      cols.push_back(corners[b]);
    }
    sd::slice(mass, corners) += 1.0 / (6 * cells * cells);
  }
  const sd::Assembler assembler(nodes, nodes, rows, cols);

  // The left edge is held at 1 and the right edge at 0.
  std::vector<int> walls;
  std::vector<double> wall_temperatures;
  for (int y = 0; y < side; ++y) {
    walls.insert(walls.end(), {y * side, (y * side) + cells});
    wall_temperatures.insert(wall_temperatures.end(), {1, 0});
  }

  sd::Vector<double> u(nodes);
  sd::CsrMatrix<double> K;
  std::vector<double> values;
  for (int step = 1; step <= 20; ++step) {
    values.clear();
    for (const auto& [a, b, c] : triangles) {
      const double conductivity = 1 + ((u[a] + u[b] + u[c]) / 3);
      for (const double value : stiffness) {
        values.push_back(conductivity * value);
      }
    }
    assembler.assemble(K, values);

    sd::CsrMatrix<double> system = sd::diagonal_matrix(mass) + time_step * K;
    sd::Vector<double> b = sd::hadamard(mass, u);
    sd::apply_dirichlet(system, b, walls, wall_temperatures);
    if (!sd::cg(system, b, u).converged()) {
      std::cerr << "step " << step << " did not converge\n";
      return 1;
    }
    if (step % 10 == 0) {
      std::cout << "after " << step << " steps the centre is at " << std::fixed
                << std::setprecision(4) << u[nodes / 2] << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
