#!/bin/sh
# One SSH connection on standard input and output, for a ProxyCommand.
mkdir -p /run/sshd
exec /usr/sbin/sshd -i
