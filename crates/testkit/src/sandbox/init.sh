#!/usr/bin/env bash
# usage: init.sh [FOLDER...] -- COMMAND...
#
# Process 1 of an isolated test. Each FOLDER, relative to /tmp, stays visible in the new /tmp.
set -euo pipefail

ip link set lo up

# A working directory outlasts a mount on top of it, so "." goes on naming the old /tmp.
start=$PWD
cd /tmp
mount -t tmpfs private-tmp /tmp
while [[ $1 != -- ]]; do
  mkdir -p "/tmp/$1"
  mount --no-canonicalize --rbind "./$1" "/tmp/$1"
  shift
done
shift
cd "$start"

# No exec: bash stays to reap orphans, as it does while it waits. When it exits, the kernel kills the rest.
"$@"
exit
