#!/bin/sh
# Installs and starts what the machine lacks. Usage: setup.sh python|docker|promtool|lint|unit
set -eu

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

has() {
    PATH=$PATH:/usr/sbin command -v "$1" > /dev/null
}

# Make runs this script for several targets at once, and apt does not wait for all of its locks.
apt_get() {
    as_root flock --close "$0" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

apt_install() {
    has apt-get || { echo "Please install: $*" >&2; exit 1; }
    echo "Installing with apt: $*"
    apt_get update
    apt_get install --no-install-recommends "$@" > /dev/null
}

engine_answers() {
    docker info > /dev/null 2>&1
}

start_engine() {
    if [ -d /run/systemd/system ]; then
        echo "Starting the Docker engine (docker.service)."
        as_root systemctl start docker
    else
        echo "Starting a Docker engine, which keeps running afterwards. Its log is /var/log/dockerd.log."
        # These flags leave the machine's network alone: test servers have none.
        # shellcheck disable=SC2016 # root's shell expands it
        as_root sh -c 'PATH=$PATH:/usr/sbin setsid dockerd --bridge=none --iptables=false --ip6tables=false \
            --ip-forward=false --ip-masq=false > /var/log/dockerd.log 2>&1 < /dev/null &'
    fi
    for _ in $(seq 120); do
        if engine_answers; then return; fi
        sleep 0.5
    done
    echo "The Docker engine does not answer. Is $(id -un) in the docker group? See also its log." >&2
    exit 1
}

set_up_python() {
    "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 14))' ||
        { echo "The tests need Python 3.14 or later. Name one with: make PYTHON=python3.14" >&2; exit 1; }
    "${PYTHON:-python3}" -c 'import ensurepip, venv' 2> /dev/null || apt_install python3 python3-venv
}

set_up_lint() {
    set --
    has phpcs || set -- "$@" php-codesniffer
    has shellcheck || set -- "$@" shellcheck
    [ $# = 0 ] || apt_install "$@"
}

set_up_unit() {
    set --
    has shellcheck || set -- "$@" shellcheck
    has dash || set -- "$@" dash
    { has flock && has setpriv; } || set -- "$@" util-linux
    has php || set -- "$@" php-cli
    php -m 2> /dev/null | grep -qx pdo_sqlite || set -- "$@" php-sqlite3
    php -m 2> /dev/null | grep -qx redis || set -- "$@" php-redis
    has redis-server || set -- "$@" redis-server
    [ -e /usr/share/php/Illuminate/autoload.php ] || set -- "$@" php-laravel-framework
    [ $# = 0 ] || apt_install "$@"
}

set_up_docker() {
    set --
    has ssh || set -- "$@" openssh-client
    if grep -qsx ID=debian /etc/os-release && ! has mmdebstrap; then set -- "$@" mmdebstrap; fi
    if ! engine_answers && ! has dockerd; then
        echo "No Docker engine answers: installing the distribution's."
        set -- "$@" docker.io
    fi
    [ $# = 0 ] || apt_install "$@"
    # From Debian 13 the client is a package of its own.
    has docker || apt_install docker-cli
    engine_answers || start_engine
}

# Unpacked, not installed: before Debian 13 promtool is part of the prometheus package, which would start a server.
set_up_promtool() {
    if has promtool; then return; fi
    has apt-get || { echo "Please install: promtool" >&2; exit 1; }
    echo "Unpacking the distribution's promtool into .venv."
    apt_get update
    package=$(apt-cache search --names-only '^promtool$' | cut -d ' ' -f 1)
    folder=$(mktemp -d)
    trap 'rm -r "$folder"' EXIT
    (cd "$folder" && apt-get download -qq "${package:-prometheus}" && dpkg-deb --extract ./*.deb .)
    install "$folder/usr/bin/promtool" .venv/bin/
}

"set_up_$1"
