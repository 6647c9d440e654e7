#!/usr/bin/env bash
# installed.sh BUILD_FOLDER: an installation works after a move, and needs no other program.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

# Naming the component keeps the manifest of the user's own installation.
DESTDIR='' "$CMAKE" --install "$1" --component spardial --prefix "$work/first"
prefix="$work/moved here"
mv "$work/first" "$prefix"
library=$(find "$prefix" -name libspardial.so)
plugin=$(find "$prefix" -name 'libspardial-compiler*')

configure_consumer -DCMAKE_PREFIX_PATH="$prefix"
"$CMAKE" --build "$work/build"

run_alone() { env -u HOME -u LD_LIBRARY_PATH PATH= "$@"; }
cd /
[[ $(run_alone "$work/build/consumer") == "3 2 22 0" ]] || fail "the consumer's product is wrong"
[[ $(run_alone "$prefix/bin/spardial" explain "ij,j->i") == *linalg.generic* ]] ||
  fail "the installed command prints no IR"

loaded=$(ldd "$library")
if grep -E 'lib(LLVM|MLIR)' <<<"$loaded"; then
  fail "the library links LLVM"
fi

exported=$(nm --dynamic --defined-only --demangle "$library" "$plugin" | grep -E '^[0-9a-f]+ ')
if grep -vE '^[0-9a-f]+ . ((typeinfo|typeinfo name|vtable) for )?spardial(::|_)' <<<"$exported"; then
  fail "names of other libraries are exported"
fi

rm "$plugin"
if message=$(run_alone SPARDIAL_SCHEDULES=off SPARDIAL_CACHE_SIZE=off "$work/build/consumer" 2>&1); then
  fail "the consumer ran without the installed compiler"
fi
[[ $message == "CompileError: "*"${plugin##*/}"* ]] || fail "without the compiler: $message"
