// Direct calls of the driver and of cuSPARSE, for the tests and the benchmark. Both are opened by
// name, as the library opens them, so LD_LIBRARY_PATH alone chooses between NVIDIA's and the
// double.
#pragma once

#include <cuda.h>
#include <cusparse.h>
#include <dlfcn.h>

#include <array>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

// NOLINTBEGIN(bugprone-macro-parentheses)
// The second macro sees the name with the version that cuda.h gives it.
#define NVIDIA(function) NVIDIA_VERSIONED(function)
#define NVIDIA_VERSIONED(function) ::nvidia::find<decltype(&function), [] {}>(#function)
/// Throws unless the call succeeds.
#define NVIDIA_CHECKED(function, ...) ::nvidia::check(#function, NVIDIA(function)(__VA_ARGS__))
// NOLINTEND(bugprone-macro-parentheses)

namespace nvidia {

/// Null if the library or the name is missing.
inline void* symbol(const char* name) {
  const bool is_sparse = std::string_view(name).starts_with("cusparse");
  void* library = dlopen(is_sparse ? "libcusparse.so.12" : "libcuda.so.1", RTLD_NOW);
  return library == nullptr ? nullptr : dlsym(library, name);
}

/// Each `Site` looks its function up once.
template <class Function, auto Site> Function find(const char* name) {
  static void* const address = symbol(name);
  if (address == nullptr) {
    throw std::runtime_error(std::string("no library has ") + name);
  }
  return reinterpret_cast<Function>(address);
}

inline void check(const char* function, int status) {
  if (status != 0) {
    throw std::runtime_error(function + (" returned " + std::to_string(status)));
  }
}

inline void use_device(int device) {
  CUcontext context = nullptr;
  NVIDIA_CHECKED(cuInit, 0);
  NVIDIA_CHECKED(cuDevicePrimaryCtxRetain, &context, device);
  NVIDIA_CHECKED(cuCtxSetCurrent, context);
}

inline std::string device_name() {
  std::array<char, 256> name{};
  CUdevice device = 0;
  NVIDIA_CHECKED(cuCtxGetDevice, &device);
  NVIDIA_CHECKED(cuDeviceGetName, name.data(), name.size(), device);
  return name.data();
}

/// The result of an NVIDIA function that makes something, with the function that destroys it.
template <class Handle> using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

template <class Handle, class... Parameters, class Status, class Destroy>
Owned<Handle> make(Status (*create)(Handle*, Parameters...), Destroy destroy,
                   std::type_identity_t<Parameters>... arguments) {
  Handle handle = nullptr;
  check("a function that creates", create(&handle, arguments...));
  return {handle, destroy};
}

/// It is not ordered with the default stream.
inline Owned<CUstream> new_stream() {
  return make(NVIDIA(cuStreamCreate), NVIDIA(cuStreamDestroy), CU_STREAM_NON_BLOCKING);
}

/// Device memory that the library does not own. Reading and writing wait for the whole device.
template <class T> class Array {
public:
  explicit Array(std::size_t size) : size_(size) {
    NVIDIA_CHECKED(cuMemAlloc, &address_, std::max<std::size_t>(size, 1) * sizeof(T));
  }
  explicit Array(std::span<const T> values) : Array(values.size()) { write(values); }
  Array(std::initializer_list<T> values) : Array(std::span<const T>(values)) {}
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { free_(address_); }

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(address_); }
  [[nodiscard]] std::size_t size() const { return size_; }

  void write(std::span<const T> values) {
    NVIDIA_CHECKED(cuCtxSynchronize);
    NVIDIA_CHECKED(cuMemcpyHtoDAsync, address_, values.data(), values.size_bytes(), nullptr);
    NVIDIA_CHECKED(cuCtxSynchronize);
  }

  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size_);
    NVIDIA_CHECKED(cuCtxSynchronize);
    NVIDIA_CHECKED(cuMemcpyDtoHAsync, values.data(), address_, size_ * sizeof(T), nullptr);
    NVIDIA_CHECKED(cuCtxSynchronize);
    return values;
  }

private:
  CUdeviceptr address_ = 0;
  std::size_t size_;
  decltype(&cuMemFree) free_ = NVIDIA(cuMemFree);
};

} // namespace nvidia
