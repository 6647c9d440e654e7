// How the readers of Linalg refuse what they cannot run.
#pragma once

#include <mlir/IR/Location.h>

#include <stdexcept>
#include <string>

namespace spardial::compiler {

/// It must be caught before it reaches a frame of MLIR, which is built without exceptions.
struct Unsupported : std::runtime_error {
  Unsupported(mlir::Location place, const std::string& cause)
      : std::runtime_error(cause), location(place) {}

  mlir::Location location;
};

} // namespace spardial::compiler
