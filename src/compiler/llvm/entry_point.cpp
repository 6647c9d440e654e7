#include "compiler/llvm/entry_point.hpp"

#include "ir/kernel_image.hpp"
#include "storage/packing/packed_format.hpp"
#include "support/element_types.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cstddef>

namespace spardial::compiler {
namespace {

using detail::Access;
using detail::Axis;
using detail::Descriptor;
using detail::PackedDescriptor;
using detail::Parameter;
using Role = Parameter::Role;

class EntryBuilder {
public:
  EntryBuilder(llvm::Function& entry, const detail::Program& program)
      : b_(llvm::BasicBlock::Create(entry.getContext(), "entry", &entry)), program_(program),
        tensors_(entry.getArg(0)), first_(entry.getArg(1)), last_(entry.getArg(2)),
        scratch_(entry.getArg(3)), counters_(entry.getArg(4)) {}

  void call(llvm::Function& kernel, const std::vector<Parameter>& parameters) {
    llvm::SmallVector<llvm::Value*> arguments;
    for (const Parameter& parameter : parameters) {
      if (!parameter.is_buffer()) {
        arguments.push_back(index(parameter));
        continue;
      }
      // A memref is its allocation, its data, an offset, a size and a stride. No size is ever read.
      kernel.addParamAttr(static_cast<unsigned>(arguments.size()) + 1, llvm::Attribute::NoAlias);
      arguments.append({llvm::ConstantPointerNull::get(b_.getPtrTy()), buffer(parameter),
                        b_.getInt64(0), b_.getInt64(0), b_.getInt64(1)});
    }
    b_.CreateCall(&kernel, arguments);
    b_.CreateRetVoid();
  }

private:
  llvm::Value* field(llvm::Type* type, int tensor, std::size_t offset) {
    llvm::Value* descriptor =
        b_.CreateLoad(b_.getPtrTy(), b_.CreateConstGEP1_64(b_.getPtrTy(), tensors_, tensor));
    return b_.CreateLoad(type, b_.CreateConstGEP1_64(b_.getInt8Ty(), descriptor, offset));
  }

  llvm::Value* axis_field(llvm::Type* type, int tensor, int axis, std::size_t offset) {
    return field(type, tensor, sizeof(Descriptor) + (axis * sizeof(Axis)) + offset);
  }

  llvm::Value* advanced(llvm::Value* pointer, llvm::Value* count, std::int64_t bytes) {
    return b_.CreateGEP(b_.getInt8Ty(), pointer, b_.CreateMul(count, b_.getInt64(bytes)));
  }

  // As detail::padded_row.
  llvm::Value* padded(llvm::Value* extent) {
    return b_.CreateAnd(b_.CreateAdd(extent, b_.getInt64((2 * detail::row_padding) - 1)),
                        b_.getInt64(-detail::row_padding));
  }

  [[nodiscard]] bool is_split(int loop) const { return loop == 0 && program_.splittable; }

  llvm::Value* index(const Parameter& parameter) {
    llvm::Type* type = b_.getInt64Ty();
    const auto [role, tensor, position] = parameter;
    switch (role) {
    case Role::stride:
      return program_.tensors[tensor].layout.unit_dimension == position
                 ? b_.getInt64(1)
                 : axis_field(type, tensor, position, offsetof(Axis, stride));
    case Role::origin:
      return axis_field(type, tensor, position, offsetof(Axis, origin));
    case Role::size:
      return field(type, tensor, offsetof(Descriptor, size));
    case Role::extent: {
      const auto [source, dimension] = program_.source_of(position);
      return is_split(position) ? b_.CreateSub(last_, first_)
                                : axis_field(type, source, dimension, offsetof(Axis, extent));
    }
    case Role::packed_number:
      return field(type, tensor,
                   offsetof(PackedDescriptor, numbers) + (position * sizeof(std::int64_t)));
    case Role::last_row:
      return last_;
    default:
      return first_;
    }
  }

  llvm::Value* values(int id) {
    const Access& tensor = program_.tensors[id];
    llvm::Value* pointer = field(b_.getPtrTy(), id, offsetof(Descriptor, values));
    for (int dimension = 0; !tensor.type.is_sparse() && dimension < tensor.type.rank; ++dimension) {
      if (is_split(tensor.loops[dimension])) {
        pointer = advanced(pointer, b_.CreateMul(first_, index({Role::stride, id, dimension})),
                           size_of(tensor.type.element));
      }
    }
    return pointer;
  }

  llvm::Value* buffer(const Parameter& parameter) {
    const auto [role, tensor, position] = parameter;
    switch (role) {
    case Role::values:
      return values(tensor);
    case Role::indices:
      return axis_field(b_.getPtrTy(), tensor, position, offsetof(Axis, indices));
    case Role::packed_array:
      return field(b_.getPtrTy(), tensor,
                   offsetof(PackedDescriptor, arrays) + (position * sizeof(void*)));
    case Role::counters:
      return is_split(0) ? advanced(counters_, first_, sizeof(std::int64_t)) : counters_;
    case Role::scratch:
      return position == 0 ? scratch_
                           : advanced(scratch_, padded(index({Role::extent, 0, tensor})), position);
    default: {
      const Access& access = program_.tensors[tensor];
      llvm::Value* pointer =
          axis_field(b_.getPtrTy(), tensor, position,
                     role == Role::counts ? offsetof(Axis, counts) : offsetof(Axis, offsets));
      return position == 1 && is_split(access.loop_of_level(0))
                 ? advanced(pointer, first_, size_of(access.type.offset))
                 : pointer;
    }
    }
  }

  llvm::IRBuilder<> b_;
  const detail::Program& program_;
  llvm::Value* tensors_;
  llvm::Value* first_;
  llvm::Value* last_;
  llvm::Value* scratch_;
  llvm::Value* counters_;
};

} // namespace

void add_entry_point(llvm::Module& module, const detail::Program& program,
                     const detail::Signature& signature, const std::string& name) {
  llvm::Function& kernel = *module.getFunction(signature.function);
  kernel.addFnAttr(llvm::Attribute::AlwaysInline);
  llvm::IRBuilder<> types(module.getContext());
  llvm::Type* pointer = types.getPtrTy();
  auto* type = llvm::FunctionType::get(
      types.getVoidTy(), {pointer, types.getInt64Ty(), types.getInt64Ty(), pointer, pointer},
      false);
  llvm::Function* entry =
      llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, name, module);
  EntryBuilder(*entry, program).call(kernel, signature.parameters);
}

} // namespace spardial::compiler
