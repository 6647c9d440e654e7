#!/usr/bin/env bash
# exits.sh STATUS COMMAND...: passes if the command exits with that status, and prints one line on
# standard error and nothing else. Prints the line.
expected=$1
shift
errors=$(mktemp)
trap 'rm -f "$errors"' EXIT

output=$("$@" 2>"$errors")
status=$?
cat "$errors"
lines=$(wc -l <"$errors")
if ((status != expected || lines != 1)) || [[ -n $output ]]; then
  echo "status $status, $lines lines of errors and ${#output} characters of output" >&2
  exit 1
fi
