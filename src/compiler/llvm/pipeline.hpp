// A run of MLIR passes that leaves a reproducer, and throws std::runtime_error if it fails.
#pragma once

#include "compiler/llvm/reproducer.hpp"

#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassManager.h>

#include <stdexcept>

namespace spardial::compiler {

class Pipeline {
public:
  explicit Pipeline(mlir::Operation* module) : module_(module), manager_(module->getContext()) {
    // The callers verify between the stages, which costs less than between all passes.
    manager_.enableVerifier(false);
  }

  template <class... Passes> void add(Passes... passes) {
    (manager_.addPass(std::move(passes)), ...);
  }

  /// Like add, for each operation of one kind in the module.
  template <class Op, class... Passes> void add_inside(Passes... passes) {
    mlir::OpPassManager& nested = manager_.nest<Op>();
    (nested.addPass(std::move(passes)), ...);
  }

  /// Like add, but only if the module has operations of the dialect. Even a pass that finds nothing
  /// to do loads dialects and builds its patterns.
  template <class... Passes> void add_for(llvm::StringRef dialect, Passes... passes) {
    const auto look = [&](mlir::Operation* op) {
      return op->getName().getDialectNamespace() == dialect ? mlir::WalkResult::interrupt()
                                                            : mlir::WalkResult::advance();
    };
    if (module_->walk(look).wasInterrupted()) {
      add(std::move(passes)...);
    }
  }

  void run(const char* stage, Reproducer reproducer) {
    std::string names;
    llvm::raw_string_ostream stream(names);
    llvm::interleave(
        manager_.getPasses(), [&](mlir::Pass& pass) { pass.printAsTextualPipeline(stream); },
        [&] { stream << ','; });
    reproducer.record(module_, names);
    if (mlir::failed(manager_.run(module_))) {
      throw std::runtime_error(std::string(stage) + " failed");
    }
  }

private:
  mlir::Operation* module_;
  mlir::PassManager manager_;
};

} // namespace spardial::compiler
