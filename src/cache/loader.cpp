#include "cache/loader.hpp"

#include "cache/code_memory.hpp"
#include "ir/notation.hpp"

#include <spardial/error.hpp>

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <cmath>
#include <cstring>
#include <string_view>

namespace spardial::detail {
namespace {

float half_to_float(std::uint32_t bits) {
  return std::bit_cast<Float16>(static_cast<std::uint16_t>(bits));
}

std::uint32_t float_to_half(float value) { return Float16(value).bits; }

void* find_in_libm(std::string_view name) {
#define SPARDIAL_IMPORT(function, ...)                                                             \
  if (name == #function) {                                                                         \
    return reinterpret_cast<void*>(static_cast<double (*)(__VA_ARGS__)>(&::function));             \
  }                                                                                                \
  if (name == #function "f") {                                                                     \
    return reinterpret_cast<void*>(&::function##f);                                                \
  }
  SPARDIAL_IMPORT(exp, double)
  SPARDIAL_IMPORT(exp2, double)
  SPARDIAL_IMPORT(expm1, double)
  SPARDIAL_IMPORT(log, double)
  SPARDIAL_IMPORT(log1p, double)
  SPARDIAL_IMPORT(sin, double)
  SPARDIAL_IMPORT(cos, double)
  SPARDIAL_IMPORT(tan, double)
  SPARDIAL_IMPORT(tanh, double)
  SPARDIAL_IMPORT(pow, double, double)
  SPARDIAL_IMPORT(atan2, double, double)
#undef SPARDIAL_IMPORT
  return nullptr;
}

void* find_import(const std::string& name) {
  if (name == half_to_float_symbol) {
    return reinterpret_cast<void*>(&half_to_float);
  }
  if (name == float_to_half_symbol) {
    return reinterpret_cast<void*>(&float_to_half);
  }
  // dlsym waits for the loader's lock, whose holder may be a constructor that needs this kernel.
  if (void* function = find_in_libm(name)) {
    return function;
  }
  void* function = dlsym(RTLD_DEFAULT, name.c_str());
  if (function == nullptr) {
    throw CompileError(
        fmt::format("loading a kernel: it calls {}, which is not found", escape_word(name)));
  }
  return function;
}

} // namespace

Kernel load_kernel(const KernelImage& image, ImportFinder find_own) {
  Kernel kernel{.scratch = image.scratch, .sharing = image.sharing};
  std::vector<std::byte> bytes = image.bytes;
  for (const KernelImage::Import& import : image.imports) {
    const void* own = find_own == nullptr ? nullptr : find_own(import.name);
    const void* function = own != nullptr ? own : find_import(import.name);
    std::memcpy(&bytes[import.offset], static_cast<const void*>(&function), sizeof function);
  }
  void* memory = map_code(bytes);
  char* start = static_cast<char*>(memory);
  __builtin___clear_cache(start, start + bytes.size());
  kernel.memory = {static_cast<const std::byte*>(memory), bytes.size()};
  kernel.run = reinterpret_cast<KernelEntry>(start + image.run_offset);
  if (image.symbolic_offset) {
    kernel.symbolic = reinterpret_cast<KernelEntry>(start + *image.symbolic_offset);
  }
  return kernel;
}

void unload_kernel(const Kernel& kernel) noexcept {
  if (!kernel.memory.empty()) {
    munmap(const_cast<std::byte*>(kernel.memory.data()), kernel.memory.size());
  }
}

} // namespace spardial::detail
