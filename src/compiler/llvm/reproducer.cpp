#include "compiler/llvm/reproducer.hpp"

#include <mlir/IR/Operation.h>

namespace spardial::compiler {

void Reproducer::record(mlir::Operation* module, const std::string& passes) const {
  if (text_ == nullptr) {
    return;
  }
  text_->clear();
  llvm::raw_string_ostream stream(*text_);
  module->print(stream);
  stream << "\n{-#\n  external_resources: {\n    mlir_reproducer: {\n"
         << "      pipeline: \"builtin.module(" << passes << ")\",\n"
         << "      disable_threading: true,\n      verify_each: true\n    }\n  }\n#-}\n";
}

} // namespace spardial::compiler
