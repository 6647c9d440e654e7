// Records the graphs that common_kernels.cpp runs, and compiles their kernels for every kind of
// CPU.
#include "cache/bundle_registry.hpp"
#include "precompiled/common_kernels.hpp"

#include <spardial/detail/tools.hpp>
#include <spardial/error.hpp>

#include <cstdio>
#include <cstdlib>

// This program is the library before it has any.
std::string_view spardial::detail::precompiled_bundle() { return {}; }

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: spardial-precompile BUNDLE\n", stderr);
    return 2;
  }
  const std::string bundle = argv[1];
  const std::string recording = bundle + ".kernels";
  // Whoever builds may have any of the library's variables set, and their cache is not ours.
  clearenv();
  setenv("SPARDIAL_RECORD", recording.c_str(), 1);
  setenv("SPARDIAL_CACHE_SIZE", "off", 1);
  std::remove(recording.c_str());
  spardial::kernels::use_common_kernels();

  spardial::detail::BundleBuilder builder;
  builder.add_file(recording, [](std::string_view) { throw spardial::ParseError("no kernel"); });
  // Each build plans these anew from their source.
  builder.drop_graphs();
  builder.write(bundle, {"all"});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "spardial-precompile: %s\n", error.what());
  return 1;
}
