// Kernels for OpenCL and Vulkan, through MLIR's SPIR-V dialect. Unlike LLVM's back end for SPIR-V,
// that serves both, and reports what it cannot do instead of aborting.
#include "compiler/gpu/device_code.hpp"
#include "compiler/gpu/spirv_legalisation.hpp"
#include "compiler/llvm/pipeline.hpp"

#include <mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h>
#include <mlir/Conversion/ComplexToSPIRV/ComplexToSPIRV.h>
#include <mlir/Conversion/ComplexToStandard/ComplexToStandard.h>
#include <mlir/Conversion/GPUToSPIRV/GPUToSPIRV.h>
#include <mlir/Conversion/MathToSPIRV/MathToSPIRV.h>
#include <mlir/Conversion/MemRefToSPIRV/MemRefToSPIRV.h>
#include <mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h>
#include <mlir/Conversion/UBToSPIRV/UBToSPIRV.h>
#include <mlir/Dialect/SPIRV/IR/SPIRVDialect.h>
#include <mlir/Dialect/SPIRV/Transforms/Passes.h>
#include <mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h>
#include <mlir/Target/SPIRV/Serialization.h>
#include <mlir/Transforms/Passes.h>

namespace spardial::compiler {
namespace {

namespace gpu = mlir::gpu;
namespace spirv = mlir::spirv;

// The most that a kernel may use. Each then declares only what it does use.
spirv::TargetEnvAttr environment(mlir::MLIRContext* context, bool is_vulkan) {
  using enum spirv::Capability;
  using enum spirv::Extension;
  const auto features =
      is_vulkan
          ? spirv::VerCapExtAttr::get(spirv::Version::V_1_3,
                                      {Shader, Int8, Int16, Int64, Float64, StorageBuffer8BitAccess,
                                       StorageBuffer16BitAccess, SignedZeroInfNanPreserve},
                                      {SPV_KHR_storage_buffer_storage_class, SPV_KHR_8bit_storage,
                                       SPV_KHR_16bit_storage, SPV_KHR_float_controls},
                                      context)
          : spirv::VerCapExtAttr::get(spirv::Version::V_1_0,
                                      {Addresses, Kernel, Int8, Int16, Int64, Float64}, {},
                                      context);
  return spirv::TargetEnvAttr::get(features, spirv::getDefaultResourceLimits(context));
}

void refuse_what_vulkan_lacks(Compilation& compilation) {
  std::string lacking;
  compilation.module().walk([&](mlir::Operation* op) {
    const llvm::StringRef name = op->getName().stripDialect();
    if (op->getName().getDialectNamespace() != "math") {
      return;
    }
    if (name == "atan2") {
      lacking = "the argument of a complex number";
    } else if (op->getResult(0).getType().isF64() &&
               !llvm::is_contained({"sqrt", "rsqrt", "absf", "copysign"}, name)) {
      lacking = (name == "powf" ? "pow" : name.str()) + " in double precision";
    }
  });
  if (!lacking.empty()) {
    compilation.reproducer().forget();
    throw std::runtime_error("Vulkan cannot compute " + lacking + "; use OpenCL or CUDA");
  }
}

void convert(Compilation& compilation, spirv::TargetEnvAttr target) {
  mlir::SPIRVConversionOptions options;
  options.use64bitIndex = true;
  mlir::SPIRVTypeConverter types(target, options);
  mlir::ScfToSPIRVContext loops;
  mlir::RewritePatternSet patterns(target.getContext());
  mlir::populateGPUToSPIRVPatterns(types, patterns);
  mlir::populateSCFToSPIRVPatterns(types, loops, patterns);
  mlir::arith::populateArithToSPIRVPatterns(types, patterns);
  mlir::populateMathToSPIRVPatterns(types, patterns);
  mlir::populateComplexToSPIRVPatterns(types, patterns);
  mlir::populateMemRefToSPIRVPatterns(types, patterns);
  mlir::ub::populateUBToSPIRVConversionPatterns(types, patterns);
  const auto kernels = llvm::to_vector(llvm::make_pointer_range(*compilation.module().getBody()));
  compilation.reproducer().record(compilation.module(),
                                  "convert-gpu-to-spirv{use-64bit-index=true}");
  std::ignore = mlir::applyFullConversion(kernels, *mlir::SPIRVConversionTarget::get(target),
                                          std::move(patterns));
  compilation.stop_on_diagnostics();
}

// Left alone, a shader's compiler may reorder sums, and assume that there are no NaNs.
void insist_on_ieee(spirv::ModuleOp module) {
  mlir::OpBuilder b = mlir::OpBuilder::atBlockEnd(module.getBody());
  bool has_doubles = false;
  module.walk([&](mlir::Operation* op) {
    has_doubles = has_doubles || llvm::is_contained(op->getResultTypes(), b.getF64Type());
    if (mlir::isa<spirv::FAddOp, spirv::FSubOp, spirv::FMulOp, spirv::FDivOp>(op)) {
      op->setAttr("no_contraction", b.getUnitAttr());
    }
  });
  for (spirv::FuncOp function : llvm::to_vector(module.getOps<spirv::FuncOp>())) {
    for (int bits = 32; bits <= (has_doubles ? 64 : 32); bits += 32) {
      spirv::ExecutionModeOp::create(b, module.getLoc(), function,
                                     spirv::ExecutionMode::SignedZeroInfNanPreserve, {bits});
    }
  }
}

// MLIR leaves out what that execution mode requires.
void require_float_controls(spirv::ModuleOp module) {
  auto known = mlir::cast<spirv::VerCapExtAttr>(module.getVceTripleAttr());
  llvm::SetVector<spirv::Capability> capabilities(llvm::from_range, known.getCapabilities());
  llvm::SetVector<spirv::Extension> extensions(llvm::from_range, known.getExtensions());
  capabilities.insert(spirv::Capability::SignedZeroInfNanPreserve);
  extensions.insert(spirv::Extension::SPV_KHR_float_controls);
  module.setVceTripleAttr(spirv::VerCapExtAttr::get(spirv::Version::V_1_3,
                                                    capabilities.getArrayRef(),
                                                    extensions.getArrayRef(), module.getContext()));
}

// PoCL 7.1 repeats a load where its value is used, even past a barrier after which another thread
// has overwritten the place. It leaves volatile ones alone.
void pin_shared_loads(spirv::ModuleOp module) {
  module.walk([](spirv::LoadOp load) {
    const auto pointer = mlir::cast<spirv::PointerType>(load.getPtr().getType());
    if (pointer.getStorageClass() == spirv::StorageClass::Workgroup) {
      load.setMemoryAccess(spirv::MemoryAccess::Volatile);
    }
  });
}

} // namespace

void generate_spirv(Compilation& compilation) {
  const bool is_vulkan = compilation.target().device == detail::DeviceCode::vulkan;
  mlir::ModuleOp module = compilation.module();
  mlir::MLIRContext* context = module.getContext();
  context->loadDialect<spirv::SPIRVDialect>();
  const spirv::TargetEnvAttr target = environment(context, is_vulkan);
  module->setAttr(spirv::getTargetEnvAttrName(), target);

  Pipeline scalars(module);
  scalars.add_for("complex", mlir::createConvertComplexToStandardPass(),
                  mlir::createCanonicalizerPass());
  scalars.run("the lowering of complex numbers", compilation.reproducer());
  if (is_vulkan) {
    refuse_what_vulkan_lacks(compilation);
  }
  mlir::ImplicitLocOpBuilder builder(module.getLoc(), context);
  Emitter emitter(builder, compilation.target());
  legalise_for_spirv(emitter, module);
  std::vector<detail::DeviceFunction*> functions;
  for (detail::DeviceFunction& function : compilation.result().image.functions) {
    if (!function.name.empty()) {
      functions.push_back(&function);
      auto kernel =
          *module.lookupSymbol<gpu::GPUModuleOp>(function.name).getOps<gpu::GPUFuncOp>().begin();
      const std::array block{static_cast<std::int32_t>(function.block), 1, 1};
      kernel->setAttr(spirv::getEntryPointABIAttrName(),
                      spirv::getEntryPointABIAttr(context, block));
    }
  }
  compilation.verify();
  convert(compilation, target);

  Pipeline interfaces(module);
  interfaces.add_inside<spirv::ModuleOp>(spirv::createSPIRVLowerABIAttributesPass(),
                                         spirv::createSPIRVUpdateVCEPass());
  interfaces.run("the lowering to SPIR-V", compilation.reproducer());
  for (detail::DeviceFunction* function : functions) {
    auto kernel = module.lookupSymbol<spirv::ModuleOp>("__spv__" + function->name);
    if (is_vulkan) {
      insist_on_ieee(kernel);
      require_float_controls(kernel);
    } else {
      pin_shared_loads(kernel);
    }
    llvm::SmallVector<std::uint32_t, 0> words;
    std::ignore = spirv::serialize(kernel, words);
    compilation.stop_on_diagnostics();
    const auto bytes = std::as_bytes(std::span(words));
    function->code.assign(bytes.begin(), bytes.end());
  }
  // SPIR-V takes the place of both LLVM's IR and the assembly.
  compilation.ends_after(Stage::llvm);
  compilation.ends_after(Stage::assembly);
}

} // namespace spardial::compiler
