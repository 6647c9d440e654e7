#!/usr/bin/env bash
# shared_objects.sh COMPILER ARGUMENT...: a launcher that lets a clone in CHECKOUT take the main
# build's objects from ccache, which saves minutes. ccache sees paths from the current folder, so the
# compiler runs where the clone's own build folder would be.
set -euo pipefail

command -v ccache >/dev/null || exec "$@"
arguments=()
for argument; do
  [[ $argument == /* || $argument != *CMakeFiles/* ]] || argument=$PWD/$argument
  arguments+=("$argument")
done
mkdir -p "$CHECKOUT/build"
cd "$CHECKOUT/build"
CCACHE_BASEDIR=$CHECKOUT exec ccache "${arguments[@]}"
