# shellcheck shell=bash
# What the package tests share. They take the build's tools and options from the environment.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$(dirname "${BASH_SOURCE[0]}")/consumer" "$work/consumer"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# make_repository SOURCE_FOLDER: the source may have uncommitted changes, or no repository.
make_repository() {
  unset "${!GIT_@}"
  export GIT_CONFIG_GLOBAL=/dev/null
  git init --quiet --initial-branch=main "$work/repository"
  cp -r "$1"/{.gitignore,CMakeLists.txt,LICENSE,README.md,pyproject.toml} \
    "$1"/{cmake,include,kernels,src} "$work/repository"
  git -C "$work/repository" add .
  git -C "$work/repository" -c user.name=test -c user.email=test commit --quiet --message=test
}

configure_consumer() {
  "$CMAKE" -S "$work/consumer" -B "$work/build" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"
  if grep '"command".*consumer\.dir' "$work/build/compile_commands.json" |
    grep -E -- '-fopenmp|-Wextra|-DFMT|llvm-[0-9]'; then
    fail "the library's own flags reach its user"
  fi
}

run_alone() { env -u HOME -u LD_LIBRARY_PATH PATH= SPARDIAL_CACHE_SIZE=off "$@"; }

# Each takes [variable=value]... PROGRAM.
check_common_product() { [[ $(run_alone "$@") == "3 2 22 0" ]] || fail "wrong SpMV from $*"; }
check_rare_product() { [[ $(run_alone "$@" rare) == "1 2 7 0" ]] || fail "wrong SpMM from $*"; }

# Needs only the runtime, in a build that precompiles.
check_without_compiler() {
  if ((PRECOMPILED)); then
    check_common_product "$@"
  fi
  local message
  if message=$(run_alone "$@" rare 2>&1); then
    fail "a kernel came from nowhere"
  fi
  [[ $message == "CompileError: "*libspardial-compiler* ]] || fail "without the compiler: $message"
}
