// The entry point for Catch2 version 2. Version 3 brings its own.
#if SPARDIAL_CATCH_VERSION < 3
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#endif
