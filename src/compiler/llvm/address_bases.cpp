#include "compiler/llvm/address_bases.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace spardial::compiler {
namespace {

constexpr int min_vectors = 3;

int vectors_loaded_from(const llvm::Value& address, const llvm::BasicBlock* block) {
  int count = 0;
  for (const llvm::User* user : address.users()) {
    if (const auto* further = llvm::dyn_cast<llvm::GetElementPtrInst>(user)) {
      count += further->hasAllConstantIndices() ? vectors_loaded_from(*further, block) : 0;
    } else if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(user)) {
      count += load->getType()->isVectorTy() && load->getParent() == block ? 1 : 0;
    }
  }
  return count;
}

} // namespace

void pin_address_bases(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
    if (address == nullptr || address->hasAllConstantIndices() ||
        vectors_loaded_from(*address, address->getParent()) < min_vectors) {
      continue;
    }
    auto* type = llvm::FunctionType::get(address->getType(), {address->getType()}, false);
    auto* nothing = llvm::InlineAsm::get(type, "", "=r,0", /*hasSideEffects=*/false);
    auto* pinned =
        llvm::CallInst::Create(nothing, {address}, "", std::next(address->getIterator()));
    pinned->setDoesNotAccessMemory();
    address->replaceUsesWithIf(pinned, [&](llvm::Use& use) { return use.getUser() != pinned; });
  }
}

} // namespace spardial::compiler
