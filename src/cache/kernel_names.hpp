// Tells debuggers and profilers what a kernel's code is called.
#pragma once

#include "cache/loader.hpp"

#include <memory>

namespace spardial::detail {

/// GDB and LLDB know the names for as long as this exists. perf is told if the settings say so.
class KernelNames {
public:
  /// The name is like spardial_spmv_csr_f64_1a2b, with _count added for a symbolic phase.
  KernelNames(const Program& program, std::string_view schedule, const Kernel& kernel);
  KernelNames(const KernelNames&) = delete;
  KernelNames& operator=(const KernelNames&) = delete;
  ~KernelNames();

private:
  struct Registration;
  std::unique_ptr<Registration> registration_;
};

} // namespace spardial::detail
