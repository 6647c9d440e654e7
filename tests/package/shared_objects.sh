#!/usr/bin/env bash
# shared_objects.sh COMPILER ARGUMENT...: a launcher that lets a clone in CHECKOUT take the main
# build's objects from ccache, which saves minutes. ccache sees paths from the current folder, so the
# compiler runs where the clone's own build folder would be.
set -euo pipefail

command -v ccache >/dev/null || exec "$@"
# pip chooses where its clone lies, and builds inside it.
CHECKOUT=${CHECKOUT:-$(git rev-parse --show-toplevel)}
mkdir -p "$CHECKOUT/build"
arguments=()
for argument; do
  # CMake writes the sources of a unity build into the build folder.
  if [[ $argument == */Unity/*.cxx ]]; then
    install -D "$argument" "$CHECKOUT/build/src/${argument##*/src/}"
    argument=$CHECKOUT/build/src/${argument##*/src/}
  fi
  # The main build has nanobind's and Python's files below its own source folder.
  if [[ -n ${MAIN_CACHE:-} && $argument == "$MAIN_CACHE"/* ]]; then
    [[ -e $CHECKOUT/.cache ]] || ln -sfT "$MAIN_CACHE" "$CHECKOUT/.cache"
    argument=$CHECKOUT/.cache${argument#"$MAIN_CACHE"}
  fi
  [[ $argument == /* || $argument != *CMakeFiles/* ]] || argument=$PWD/$argument
  arguments+=("$argument")
done
cd "$CHECKOUT/build"
CCACHE_BASEDIR=$CHECKOUT exec ccache "${arguments[@]}"
