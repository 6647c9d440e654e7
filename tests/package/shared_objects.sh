#!/usr/bin/env bash
# shared_objects.sh COMPILER ARGUMENT...: a launcher that lets a clone in CHECKOUT take the main
# build's objects from ccache, which saves minutes. ccache sees paths from the current folder, so the
# compiler runs where the clone's own build folder would be.
set -euo pipefail

command -v ccache >/dev/null || exec "$@"
mkdir -p "$CHECKOUT/build/batches"
arguments=()
for argument; do
  # The preset ci writes sources into the build folder.
  if [[ $argument == */batches/*.cpp ]]; then
    cp "$argument" "$CHECKOUT/build/batches"
    argument=$CHECKOUT/build/batches/${argument##*/}
  fi
  [[ $argument == /* || $argument != *CMakeFiles/* ]] || argument=$PWD/$argument
  arguments+=("$argument")
done
cd "$CHECKOUT/build"
CCACHE_BASEDIR=$CHECKOUT exec ccache "${arguments[@]}"
