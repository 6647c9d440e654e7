// The bundle of precompiled kernels as a part of the library, if the build has made one.
#include "cache/bundle_registry.hpp"

#ifdef SPARDIAL_PRECOMPILED_FILE

asm(".pushsection .rodata\n"
    "spardial_precompiled_begin: .incbin \"" SPARDIAL_PRECOMPILED_FILE "\"\n"
    "spardial_precompiled_end:\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const char spardial_precompiled_begin[];
extern "C" [[gnu::visibility("hidden")]] const char spardial_precompiled_end[];

std::string_view spardial::detail::precompiled_bundle() {
  return {spardial_precompiled_begin, spardial_precompiled_end};
}

#else

std::string_view spardial::detail::precompiled_bundle() { return {}; }

#endif
