#!/bin/bash
# Runs the README's two commands on the last commit, in a new minimal Debian 12 root. Needs root.
# Mirror and certificate settings for apt and pip are carried in from this machine; nothing else is.
set -euo pipefail
cd "$(dirname "$0")/../.."
.ci/install root
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase --include=ca-certificates bookworm "$root" >/dev/null
for file in /etc/{hosts,resolv.conf,pip.conf} /etc/ssl/certs/ca-certificates.crt; do
  [ ! -f "$file" ] || cp -L "$file" "$root$file"
done
mkdir "$root/gramian"
git archive HEAD | tar -x -C "$root/gramian"

# The mounts belong to a namespace of their own, and end with it.
unshare --mount bash -euc '
  mount -t proc proc "$1/proc"
  mount -t sysfs -o ro sysfs "$1/sys"
  mount -t tmpfs tmpfs "$1/dev/shm"
  mount -t devpts -o newinstance,ptmxmode=0666 devpts "$1/dev/pts"
  chroot "$1" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 \
    bash -euc "cd /gramian; time examples/quickstart.sh; time tests/run.sh"
' bash "$root"
