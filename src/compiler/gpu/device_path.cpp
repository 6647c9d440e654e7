#include "compiler/gpu/device_path.hpp"

#include "compiler/gpu/parallel_loops.hpp"
#include "compiler/llvm/pipeline.hpp"
#include "kernels/device/device_schedule.hpp"

#include <mlir/Conversion/AffineToStandard/AffineToStandard.h>
#include <mlir/Conversion/SCFToGPU/SCFToGPUPass.h>
#include <mlir/Dialect/Func/Extensions/InlinerExtension.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/GPU/Transforms/Passes.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Transforms/Passes.h>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

namespace spardial::compiler {
namespace {

using detail::DeviceCode;
using detail::DeviceFunction;

bool is_spirv(const detail::DeviceTarget& device) {
  return device.code == DeviceCode::opencl || device.code == DeviceCode::vulkan;
}

// The sort of a sparse row is made of functions, which cannot take a device's arrays.
void inline_calls(Compilation& compilation, std::size_t passes) {
  mlir::ModuleOp module = compilation.module();
  if (module.getBody()->getOperations().size() > passes) {
    mlir::DialectRegistry registry;
    mlir::func::registerInlinerExtension(registry);
    module.getContext()->appendDialectRegistry(registry);
    Pipeline pipeline(module);
    pipeline.add(mlir::createInlinerPass(), mlir::createSymbolDCEPass());
    pipeline.run("the inlining", compilation.reproducer());
  }
}

// One name for each program and pass, which a profiler shows, and which lets kernels share a file.
std::string launch_name(Compilation& compilation, std::size_t pass) {
  const auto hash = llvm::xxh3_64bits(detail::describe_program(compilation.program())) + pass;
  return "spardial_" + compilation.result().schedule + "_" + llvm::utohexstr(hash >> 32U, true, 8) +
         "_" + std::to_string(pass);
}

void outline(Compilation& compilation) {
  Pipeline pipeline(compilation.module());
  pipeline.add_inside<mlir::func::FuncOp>(mlir::createGpuMapParallelLoopsPass());
  pipeline.add(mlir::createConvertParallelLoopToGpuPass(), mlir::createLowerAffinePass(),
               mlir::createCanonicalizerPass(), mlir::createGpuLaunchSinkIndexComputationsPass(),
               mlir::createGpuKernelOutliningPass(), mlir::createCanonicalizerPass(),
               mlir::createCSEPass());
  pipeline.run("the mapping to a launch", compilation.reproducer());
  compilation.verify();
}

// The kernel takes only the arguments that it uses, in an order of the outliner's.
void read_launch(mlir::func::FuncOp host, const std::vector<Parameter>& arguments,
                 DeviceFunction& function) {
  host.walk([&](mlir::gpu::LaunchFuncOp launch) {
    function.name = launch.getKernelName().str();
    for (const mlir::Value operand : launch.getKernelOperands()) {
      if (const auto argument = mlir::dyn_cast<mlir::BlockArgument>(operand)) {
        function.parameters.push_back(arguments[argument.getArgNumber()]);
      } else {
        launch.emitError("a kernel takes a value that the host would have to compute");
      }
    }
  });
}

// Only there does LLVM keep them in registers.
void hoist_local_arrays(mlir::gpu::GPUFuncOp kernel) {
  llvm::SmallVector<mlir::Operation*> arrays;
  kernel.walk([&](mlir::memref::AllocaOp array) { arrays.push_back(array); });
  for (mlir::Operation* array : arrays) {
    array->moveBefore(&kernel.front().front());
  }
}

} // namespace

Target describe_device(const detail::DeviceTarget& device) {
  Target target{std::string(device.name), std::string(device.name), ""};
  if (device.code == DeviceCode::nvptx) {
    // The oldest PTX that has the GPU, so that old drivers take it.
    target.features =
        device.capability < 80 ? "+ptx63" : (device.capability < 90 ? "+ptx70" : "+ptx78");
  }
  // Vulkan does not promise that its fma rounds once.
  target.has_fma = device.code != DeviceCode::vulkan;
  target.converts_halves = !is_spirv(device);
  target.team = device.code == DeviceCode::rocdl ? 64 : 32;
  return target;
}

void compile_for_device(Compilation& compilation, const detail::DeviceTarget& device) {
  const Program& program = compilation.program();
  const bool may_schedule = compilation.request().use_schedules || !has_linalg_form(program);
  const kernels::DeviceSchedule* schedule =
      may_schedule ? kernels::find_device_schedule(program) : nullptr;
  auto passes = compilation.start(schedule == nullptr ? nullptr : schedule->name);
  if (!passes) {
    return;
  }
  mlir::ModuleOp module = compilation.module();
  module.getContext()->loadDialect<mlir::gpu::GPUDialect>();

  // In SPIR-V a team is a whole block, since it meets at barriers. Where each thread has a row of
  // scratch, small blocks let the runtime use fewer.
  const int team = compilation.target().team;
  DeviceFunction shape;
  shape.block = is_spirv(device) || compilation.result().image.scratch.is_row ? team : 4 * team;
  if (schedule == nullptr) {
    shape.block = program.splittable ? shape.block : 1;
    shape.loops.resize(program.splittable ? 1 : 0);
  }
  std::vector<DeviceFunction>& functions = compilation.result().image.functions;
  functions.resize(schedule == nullptr ? passes->size() : schedule->launches, shape);
  for (int launch = 0; schedule != nullptr && launch < schedule->launches; ++launch) {
    passes->push_back(
        compilation.emit_function(launch_name(compilation, launch), [&](KernelFunction& f) {
          schedule->emit(Threads(f, functions[launch]), launch);
        }));
  }
  compilation.lower_to_loops();
  inline_calls(compilation, passes->size());

  std::vector<std::vector<Parameter>> arguments;
  std::vector<mlir::func::FuncOp> hosts;
  for (const Signature& pass : *passes) {
    arguments.push_back(make_parallel(compilation, pass, shape.block,
                                      schedule == nullptr ? Work::of_a_range : Work::of_a_thread));
    hosts.push_back(module.lookupSymbol<mlir::func::FuncOp>(pass.function));
    hosts.back().setName(launch_name(compilation, hosts.size() - 1));
  }
  compilation.verify();
  outline(compilation);
  for (std::size_t pass = 0; pass < hosts.size(); ++pass) {
    read_launch(hosts[pass], arguments[pass], functions[pass]);
  }
  module.walk(hoist_local_arrays);
  if (compilation.ends_after(Stage::loops)) {
    return;
  }
  // The runtime launches the kernels. A pass that has nothing to do has none, and no name.
  for (mlir::func::FuncOp host : hosts) {
    host.erase();
  }
  is_spirv(device) ? generate_spirv(compilation, device)
                   : generate_through_llvm(compilation, device);
}

} // namespace spardial::compiler
