#include "compiler/backend.hpp"

#include "compiler/address_bases.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <mutex>
#include <stdexcept>

namespace spardial::compiler {
namespace {

constexpr const char* tidying =
    "always-inline,globaldce,function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion),early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>,simplifycfg,adce)";

constexpr const char* vectorising =
    ",cgscc(inline),globaldce,function(loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop(loop-unroll-full),early-cse,loop-mssa(licm),instcombine<no-verify-fixpoint>,simplifycfg)";

std::string emit(llvm::TargetMachine& machine, llvm::Module& module, llvm::CodeGenFileType kind) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, kind)) {
    throw std::runtime_error("LLVM cannot emit code for this machine");
  }
  passes.run(module);
  return std::string(bytes);
}

void prepare(llvm::Function& function, const Target& target) {
  const std::string bits = std::to_string(8 * target.vector_bytes);
  function.addFnAttr("prefer-vector-width", bits);
  function.addFnAttr("min-legal-vector-width", bits);
  // No loop may become a call of memset, and nothing may unwind: the image has no such things.
  function.addFnAttr("no-builtins");
  function.setDoesNotThrow();
  // MLIR promises that addresses only grow, but a view's strides may be negative.
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction)) {
      address->setNoWrapFlags(llvm::GEPNoWrapFlags::none());
    } else if (llvm::isa<llvm::OverflowingBinaryOperator>(instruction)) {
      instruction.setHasNoUnsignedWrap(false);
    }
  }
}

} // namespace

Backend::Backend(const Target& target) : target_(target) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  const llvm::Triple triple(llvm::sys::getProcessTriple());
  std::string error;
  const llvm::Target* found = llvm::TargetRegistry::lookupTarget(triple, error);
  if (found == nullptr) {
    throw std::runtime_error(error);
  }
  machine_.reset(found->createTargetMachine(triple, target.cpu, target.features, {},
                                            llvm::Reloc::PIC_, llvm::CodeModel::Small,
                                            llvm::CodeGenOptLevel::Default));
}

Backend::~Backend() = default;

void Backend::optimize(llvm::Module& module, bool is_scheduled) const {
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) {
      prepare(function, target_);
    }
  }
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine_.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(
          passes, std::string(tidying) + (is_scheduled ? "" : vectorising))) {
    throw std::runtime_error(llvm::toString(std::move(error)));
  }
  passes.run(module, modules);
  if (is_scheduled) {
    llvm::for_each(module, pin_address_bases);
  }
}

std::string Backend::object(llvm::Module& module) const {
  return emit(*machine_, module, llvm::CodeGenFileType::ObjectFile);
}

std::string Backend::assembly(llvm::Module& module) const {
  return emit(*machine_, module, llvm::CodeGenFileType::AssemblyFile);
}

} // namespace spardial::compiler
