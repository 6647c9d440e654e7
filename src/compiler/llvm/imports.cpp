#include "compiler/llvm/imports.hpp"

#include "ir/library_imports.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <string_view>

namespace spardial::compiler {

std::string c_name(const llvm::Function& callee) {
  if (!callee.isIntrinsic()) {
    return callee.getName().str();
  }
  constexpr std::array<std::string_view, 9> in_libm{"exp", "exp2", "log",  "pow",  "sin",
                                                    "cos", "tan",  "tanh", "atan2"};
  const llvm::StringRef base =
      llvm::Intrinsic::getBaseName(callee.getIntrinsicID()).rsplit('.').second;
  if (std::ranges::find(in_libm, std::string_view(base)) == in_libm.end()) {
    return {};
  }
  return base.str() + (callee.getReturnType()->getScalarType()->isFloatTy() ? "f" : "");
}

namespace {

llvm::Value* call_through(llvm::GlobalVariable& slot, llvm::CallInst& call) {
  llvm::IRBuilder<> b(&call);
  const auto call_lane = [&](const auto& pick) {
    llvm::SmallVector<llvm::Value*> arguments;
    llvm::SmallVector<llvm::Type*> types;
    for (llvm::Value* argument : call.args()) {
      arguments.push_back(pick(argument));
      types.push_back(arguments.back()->getType());
    }
    auto* type = llvm::FunctionType::get(call.getType()->getScalarType(), types, false);
    llvm::CallInst* direct = b.CreateCall(type, b.CreateLoad(b.getPtrTy(), &slot), arguments);
    if (!call.getCalledFunction()->getName().starts_with(detail::library_imports::prefix)) {
      direct->setDoesNotAccessMemory();
    }
    direct->setDoesNotThrow();
    direct->addFnAttr(llvm::Attribute::WillReturn);
    return direct;
  };
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(call.getType());
  if (vector == nullptr) {
    return call_lane([](llvm::Value* argument) { return argument; });
  }
  llvm::Value* result = llvm::PoisonValue::get(call.getType());
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
    const auto pick = [&](llvm::Value* argument) { return b.CreateExtractElement(argument, lane); };
    result = b.CreateInsertElement(result, call_lane(pick), lane);
  }
  return result;
}

} // namespace

std::vector<std::string> route_through_imports(llvm::Module& module) {
  std::vector<std::string> names;
  auto* pointer = llvm::PointerType::get(module.getContext(), 0);
  for (llvm::Function& callee : llvm::make_early_inc_range(module)) {
    const std::string name = callee.isDeclaration() ? c_name(callee) : "";
    if (name.empty()) {
      continue;
    }
    llvm::GlobalVariable* slot = module.getOrInsertGlobal(import_slot(name), pointer);
    if (slot->isDeclaration()) {
      slot->setInitializer(llvm::ConstantPointerNull::get(pointer));
      slot->setVisibility(llvm::GlobalValue::HiddenVisibility);
      names.push_back(name);
    }
    for (llvm::User* user : llvm::make_early_inc_range(callee.users())) {
      auto* call = llvm::cast<llvm::CallInst>(user);
      call->replaceAllUsesWith(call_through(*slot, *call));
      call->eraseFromParent();
    }
    callee.eraseFromParent();
  }
  return names;
}

} // namespace spardial::compiler
