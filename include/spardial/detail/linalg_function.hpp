// Running and explaining a function of Linalg that another tool wrote.
#pragma once

#include <spardial/detail/graph.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace spardial::detail {

struct ImportedFunction;

/// The one function of a .mlir file. An error in it, or in the shapes of its operands, starts with
/// the file's path and the line.
class SPARDIAL_API LinalgFunction {
public:
  struct Argument {
    /// A number has rank 0.
    TensorType type;
    int line = 0;
  };

  /// Needs the compiler. Throws IoError, CompileError, or ParseError for what cannot be run.
  explicit LinalgFunction(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::vector<Argument> arguments() const;
  [[nodiscard]] TensorType result_type() const;

  /// Replaces an owned tensor by the function's result. There is one owned operand for each
  /// argument, of its type. None is written, not even one that is the output of an operation.
  void run(Descriptor& result, Arguments operands) const;

  /// The plan and its code, for operands without data. Where the function leaves an extent open,
  /// an index of a sparse tensor is long, and any other has the extent `width`.
  [[nodiscard]] std::string explain(std::int64_t width, const ExplainOptions& options) const;

private:
  std::string path_;
  std::shared_ptr<const ImportedFunction> function_;
  /// The argument that the result starts as a copy of.
  std::optional<int> accumulator_;
};

} // namespace spardial::detail
