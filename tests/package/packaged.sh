#!/usr/bin/env bash
# packaged.sh BUILD_FOLDER CONSUMER: in the archives and the .deb files, the runtime stands alone.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

pack() { "$CPACK" --config "$1/CPackConfig.cmake" -G "$2" -B "$work/packages"; }

# check_parts UNPACK ENDING: each package adds what it should.
check_parts() {
  local root=$work/$2 library
  mkdir "$root"
  "$1" "$work/packages/"spardial-runtime*"$2" "$root"
  library=$(find "$root" -name 'libspardial.so.*' -type f)
  check_without_compiler LD_LIBRARY_PATH="${library%/*}" "$consumer"
  "$1" "$work/packages/"spardial-compiler*"$2" "$root"
  check_rare_product LD_LIBRARY_PATH="${library%/*}" "$consumer"
  "$1" "$work/packages/"spardial-dev*"$2" "$root"
  for name in spardial.hpp spardial-config.cmake spardial.pc libspardial.so; do
    [[ -n $(find -L "$root" -name "$name" -type f) ]] || fail "no $2 package holds $name"
  done
}

unpack_archive() { tar --extract --file "$1" --directory "$2"; }
unpack_deb() { dpkg-deb --extract "$1" "$2"; }
needs_of() { dpkg-deb --field "$work/packages/$1"*.deb Depends; }

consumer=$2
pack "$1" TGZ
check_parts unpack_archive tar.gz

if ! dpkg-query --search "$MLIR_DIR" &>/dev/null || ! command -v dpkg-shlibdeps >/dev/null; then
  echo "Skipped: the .deb files need Debian's own LLVM, and dpkg-dev"
  exit
fi
pack "$1" DEB
check_parts unpack_deb deb
[[ $(needs_of spardial-runtime) == *libc6* && $(needs_of spardial-runtime) != *@(llvm|mlir)* ]] ||
  fail "the runtime depends on $(needs_of spardial-runtime)"
[[ $(needs_of spardial-compiler) == *libmlir* && $(needs_of spardial-compiler) == *spardial-runtime* ]] ||
  fail "the compiler depends on $(needs_of spardial-compiler)"
