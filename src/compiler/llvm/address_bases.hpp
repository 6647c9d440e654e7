// Keeps the address of a dense row in one register.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace spardial::compiler {

/// LLVM would fold the row's index into the load of each of its vectors, and Intel's CPUs issue
/// such an instruction as two. So an address that several vectors start from is hidden from it.
void pin_address_bases(llvm::Function& function);

} // namespace spardial::compiler
