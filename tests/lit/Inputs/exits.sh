#!/bin/bash
# exits.sh STATUS COMMAND...
# Succeeds if the command exits with exactly that status. Its standard error becomes this script's
# output, and its standard output is dropped, so a test also proves where a message went.
expected=$1
shift
{ "$@" >/dev/null; } 2>&1
actual=$?
if ((actual != expected)); then
  echo "expected exit status $expected, but got $actual" >&2
  exit 1
fi
