#!/usr/bin/env bash
# usage: boot.sh NAME FOLDER
#
# Process 1 of a test's machine. FOLDER has its accounts, and keeps its id from one boot to the next.
set -euo pipefail

hostname "$1"
cd "$2"
[[ -f machine-id ]] || tr -d - </proc/sys/kernel/random/uuid >machine-id
cat /proc/sys/kernel/random/uuid >boot-id
mount --bind boot-id /proc/sys/kernel/random/boot_id
mount -t devpts -o newinstance,ptmxmode=666 terminals /dev/pts
mount --bind /dev/pts/ptmx /dev/ptmx
for file in passwd group machine-id; do
  [[ ! -f /etc/$file ]] || mount --bind "$file" "/etc/$file"
done
echo up

# bash reaps orphans while it waits.
sleep infinity
exit
