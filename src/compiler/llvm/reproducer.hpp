// A failure of the compiler as a file that MLIR's tools can replay.
#pragma once

#include <string>

namespace mlir {
class Operation;
} // namespace mlir

namespace spardial::compiler {

/// Keeps the IR that the last passes were given, as a file for `mlir-opt --run-reproducer`.
class Reproducer {
public:
  /// With null it keeps nothing, and costs nothing.
  explicit Reproducer(std::string* text) : text_(text) {}

  /// `passes` are in mlir-opt's notation; none, where the IR itself is at fault.
  void record(mlir::Operation* module, const std::string& passes) const;

  /// For a failure that is no pass's fault.
  void forget() const {
    if (text_ != nullptr) {
      text_->clear();
    }
  }

private:
  std::string* text_;
};

} // namespace spardial::compiler
