#include "grid/matrices.hpp"

#include "support/generators.hpp"
#include "support/inputs.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace bench::grid {
namespace {

int whole_blocks(std::int64_t extent) {
  return static_cast<int>((extent + block_size - 1) / block_size * block_size);
}

// The original values would overflow in exp, and be subnormal or zero in other types.
PlainMatrix plain_from(const Csr& matrix) {
  PlainMatrix plain{whole_blocks(matrix.rows()),
                    whole_blocks(matrix.cols()),
                    {matrix.offsets().begin(), matrix.offsets().end()},
                    {matrix.indices().begin(), matrix.indices().end()}};
  plain.offsets.resize(plain.rows + 1, matrix.offsets().back());
  plain.values.reserve(plain.indices.size());
  for (const double value : matrix.values()) {
    plain.values.push_back(positive_value(std::bit_cast<std::uint64_t>(value)));
  }
  return plain;
}

NamedMatrix generated(std::string name, Csr (*generator)(int), int size) {
  return {std::move(name), [=] { return plain_from(generator(size)); }};
}

// A cube of side³ bricks with eight nodes each.
NamedMatrix brick_mesh(int side) {
  const auto make = [side] {
    const int n = side + 1;
    PlainMatrix mesh{side * side * side, n * n * n};
    for (int brick = 0; brick < mesh.rows; ++brick) {
      const int first = (((brick / side / side * n) + (brick / side % side)) * n) + (brick % side);
      for (int corner = 0; corner < 8; ++corner) {
        mesh.add(first + (corner / 4 * n * n) + (corner / 2 % 2 * n) + (corner % 2), 1);
      }
      mesh.end_row();
    }
    return mesh;
  };
  return {"bricks-" + std::to_string(side), make, MatrixKind::mesh_elements};
}

PlainMatrix band(int rows, int cols) {
  PlainMatrix matrix{rows, cols};
  for (int row = 0; row < rows; ++row) {
    for (int col = std::max(row - 2, 0); col < std::min(row + 3, cols); ++col) {
      matrix.add(col, col == row ? 4 : 0.5);
    }
    matrix.end_row();
  }
  return matrix;
}

std::vector<NamedMatrix> real_matrices(Scope scope, const std::string& folder) {
  std::vector<NamedMatrix> matrices;
  for (const Input& input : file_inputs(folder)) {
    // A quick run takes a stiffness matrix, a graph, and a matrix without symmetry.
    if (scope == Scope::full || input.name == "bcsstk16" || input.name == "pubmed" ||
        input.name == "bayer10") {
      matrices.push_back({.name = input.name,
                          .make = [input] { return plain_from(input.make()); },
                          .is_square = input.is_square});
    }
  }
  if (matrices.empty()) {
    throw std::runtime_error(folder + " has none of the matrices of this run");
  }
  return matrices;
}

} // namespace

std::vector<NamedMatrix> matrices_for(Scope scope, const std::string& folder) {
  if (scope == Scope::large) {
    return {generated("fem-large", block_fem, 34), generated("uniform-large", uniform, 19),
            brick_mesh(48)};
  }
  std::vector<NamedMatrix> matrices;
  if (scope == Scope::check) {
    matrices = {generated("fem-tiny", block_fem, 3),
                generated("rmat-tiny", rmat, 7),
                {.name = "tall-band", .make = [] { return band(40, 26); }, .is_square = false}};
  } else {
    matrices = real_matrices(scope, folder);
  }
  matrices.push_back(brick_mesh(scope == Scope::check ? 3 : 20));
  matrices.push_back({"band-60", [] { return band(60, 60); }, MatrixKind::small_system});
  return matrices;
}

} // namespace bench::grid
