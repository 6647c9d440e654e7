# shellcheck shell=bash
# What the package tests share. They take CMAKE, CXX and CXXFLAGS from the environment.
set -euo pipefail

consumer_source=$(cd "$(dirname "${BASH_SOURCE[0]}")/consumer" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

configure_consumer() {
  "$CMAKE" -S "$consumer_source" -B "$work/build" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"
  if grep '"command".*consumer\.dir' "$work/build/compile_commands.json" |
    grep -E -- '-fopenmp|-Wextra|-DFMT|llvm-[0-9]'; then
    fail "the library's own flags reach its user"
  fi
}
