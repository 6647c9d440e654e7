// A function on buffers, while it is being written. Each parameter is added when it is first used.
#pragma once

#include "compiler/emitter.hpp"
#include "compiler/parameters.hpp"
#include "runtime/program/program.hpp"

namespace mlir {
class Block;
} // namespace mlir

namespace spardial::compiler {

using detail::Access;
using detail::Program;

class KernelFunction {
public:
  /// `body` is the entry block of a func.func.
  KernelFunction(Emitter& emitter, const Program& program, mlir::Block& body)
      : e_(emitter), program_(program), body_(body) {}

  [[nodiscard]] Emitter& emitter() const { return e_; }
  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] mlir::Block& body() const { return body_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  Val values(int tensor);
  Val offsets(int tensor, int level);
  Val indices(int tensor, int level);
  Val counts(int tensor);
  Val counters();

  /// A buffer in the scratch, after `bytes_before` bytes for each point of `loop`.
  Val scratch(mlir::Type element, int loop, int bytes_before);

  Val extent(int loop);
  Val stride(int tensor, int dimension);
  Val origin(int tensor);
  Val size(int tensor);

  /// The value of a tensor of rank 0.
  Val number(int tensor);

  /// A loop's coordinate in the whole tensor, as an i64.
  Val coordinate(int loop, Val in_range);

  /// Erases the arguments that the function had before, and sets its type.
  void finish();

private:
  Val parameter(Parameter wanted, mlir::Type element);

  Emitter& e_;
  const Program& program_;
  mlir::Block& body_;
  std::vector<Parameter> parameters_;
};

} // namespace spardial::compiler
