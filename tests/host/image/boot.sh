#!/bin/sh
# Gives systemd a writable cgroup tree of its own, which spares the container --privileged.
set -eu
umount -R /sys/fs/cgroup
mount -t cgroup2 none /sys/fs/cgroup
exec /sbin/init
