#include "compiler/target.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace spardial::compiler {
namespace {

#ifdef __x86_64__
constexpr bool is_x86 = true;
#else
constexpr bool is_x86 = false;
#endif

using Features = llvm::StringMap<bool>;

bool has_all(const Features& host, std::initializer_list<const char*> names) {
  return std::ranges::all_of(names, [&](const char* name) { return host.lookup(name); });
}

Target portable() { return {"portable", is_x86 ? "x86-64" : "generic", ""}; }

Target avx2(const Features& host) {
  Target target{"avx2", "x86-64-v3", "", 32, 16};
  target.has_fma = target.converts_halves = true;
  target.runs_on_host = has_all(host, {"avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "movbe"});
  return target;
}

Target avx512(const Features& host) {
  Target target{"avx512", "x86-64-v4", "", 64, 32};
  target.has_fma = target.converts_halves = target.has_masks = target.has_fast_gather = true;
  target.runs_on_host = avx2(host).runs_on_host &&
                        has_all(host, {"avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd"});
  return target;
}

Target host_target(const Features& host) {
  Target target = avx512(host);
  if (!target.runs_on_host) {
    target = avx2(host).runs_on_host ? avx2(host) : portable();
  }
  // Gathers are microcoded on AMD, and slowed by a security fix on Intel before Sapphire Rapids,
  // the first with AVX512-FP16.
  target.has_fast_gather = target.has_fast_gather && host.lookup("avx512fp16");
  target.has_fma = target.has_fma || host.lookup("neon");
  target.cpu = llvm::sys::getHostCPUName().str();
  target.name = "host (" + target.cpu + ", " + target.name + ")";
  std::vector<std::string> features;
  for (const auto& feature : host) {
    features.push_back((feature.getValue() ? "+" : "-") + feature.getKey().str());
  }
  std::ranges::sort(features);
  for (const std::string& feature : features) {
    target.features += (target.features.empty() ? "" : ",") + feature;
  }
  return target;
}

} // namespace

Target find_target(const std::string& name) {
  const Features host = llvm::sys::getHostCPUFeatures();
  if (name == "host") {
    return host_target(host);
  }
  if (name == "portable") {
    return portable();
  }
  if (is_x86 && (name == "avx2" || name == "avx512")) {
    return name == "avx2" ? avx2(host) : avx512(host);
  }
  throw std::runtime_error("the CPU target \"" + name + "\" is unknown; use host, " +
                           (is_x86 ? "avx512, avx2 or portable" : "or portable"));
}

} // namespace spardial::compiler
