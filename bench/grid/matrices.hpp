// The matrices of a run, listed without being made.
#pragma once

#include "grid/problem.hpp"

#include <functional>
#include <string>
#include <vector>

namespace bench::grid {

enum class Scope : std::uint8_t { check, quick, full, large };

enum class MatrixKind : std::uint8_t {
  /// A file's or a generator's pattern, padded to whole blocks. Its values are positive, and equal
  /// where the original's are, so symmetric and constant ones stay so.
  general,
  /// The nodes of each element of a mesh.
  mesh_elements,
  /// 60 rows on which Jacobi's iteration converges.
  small_system,
};

struct NamedMatrix {
  std::string name;
  std::function<PlainMatrix()> make;
  MatrixKind kind = MatrixKind::general;
  bool is_square = true;
};

/// `folder` holds the real matrices, which only a quick or a full run reads.
std::vector<NamedMatrix> matrices_for(Scope scope, const std::string& folder);

} // namespace bench::grid
