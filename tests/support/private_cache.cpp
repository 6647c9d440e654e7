// Keeps a test program that is run by hand out of the user's own disk cache.
#include <cstdlib>

namespace {

[[gnu::constructor(101)]] void use_the_builds_cache() {
  setenv("SPARDIAL_CACHE_DIR", SPARDIAL_TEST_CACHE, 0);
}

} // namespace
