#!/usr/bin/env bash
# embedded.sh SOURCE_FOLDER MLIR_DIR: a project that includes the source gets the library, and
# neither the tests nor their dependencies. It is only configured: a build would take minutes.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

unset CMAKE_BUILD_TYPE
configure_consumer -DSPARDIAL_SOURCE="$1" -DMLIR_DIR="$2" --no-warn-unused-cli \
  -DCMAKE_DISABLE_FIND_PACKAGE_{Catch2,Eigen3,benchmark,CLI11}=ON

grep -q spardial-compiler "$work/build/compile_commands.json" || fail "the compiler is not built"
if grep -rl add_test "$work/build" --include=CTestTestfile.cmake; then
  fail "the user's project got tests"
fi
grep -qx 'CMAKE_BUILD_TYPE:STRING=' "$work/build/CMakeCache.txt" ||
  fail "the user's build type was changed"
