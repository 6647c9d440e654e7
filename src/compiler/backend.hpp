// LLVM's optimiser and code generator. Failures are std::runtime_error.
#pragma once

#include "compiler/target.hpp"

#include <memory>
#include <string>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace spardial::compiler {

class Backend {
public:
  explicit Backend(const Target& target);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend();

  /// A schedule's loops are as it wants them; only the general path's are vectorised and unrolled.
  void optimize(llvm::Module& module, bool is_scheduled) const;

  /// Each uses the module up.
  [[nodiscard]] std::string object(llvm::Module& module) const;
  [[nodiscard]] std::string assembly(llvm::Module& module) const;

private:
  const Target& target_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

} // namespace spardial::compiler
