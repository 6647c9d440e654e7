// spardial-opt: mlir-opt with the project's dialect and passes.
#include "compiler/driver/passes.hpp"

#include <mlir/InitAllDialects.h>
#include <mlir/InitAllExtensions.h>
#include <mlir/InitAllPasses.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

int main(int argc, char** argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  spardial::compiler::add_input_dialects(registry);
  spardial::compiler::register_passes();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "The passes of SparDial and of MLIR\n", registry));
}
