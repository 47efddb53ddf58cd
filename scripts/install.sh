#!/bin/sh
# Installs what `make run`, `make test` or `make lint` needs and this machine lacks.
set -eu
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"

have() { command -v "$1" >/dev/null 2>&1; }

apt_update() {
    have apt-get || return 1
    sudo=
    if [ "$(id -u)" != 0 ]; then
        have sudo || return 1
        sudo=sudo
    fi
    $sudo apt-get update -qq
}

apt_install() {
    apt_update || return 1
    echo "Installing $* with apt."
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

brew_install() {
    have brew || return 1
    echo "Installing $1 with Homebrew."
    brew install "$1"
}

# Into .tools/, which the Makefile puts on PATH. The second argument names the program, if the package does not.
conda_install() {
    if have micromamba; then
        echo "Installing $1 from conda-forge in $tools."
        rm -rf "${tools:?}/$1"
        micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$tools/$1" "$1" &&
            mkdir -p "$tools/bin" && ln -sf "$tools/$1/bin/${2:-$1}" "$tools/bin/"
    elif have pixi; then
        echo "Installing $1 from conda-forge in $tools."
        PIXI_HOME="$tools" pixi global install --channel conda-forge "$1"
    else
        return 1
    fi
}

missing() {
    echo "$1 is missing, and could not be installed. Install it, or install micromamba or pixi, and try again." >&2
    exit 1
}

tool() {
    have "$1" || conda_install "$1" || brew_install "$1" || apt_install "$1" || missing "$1"
}

exists() {
    for path; do [ ! -x "$path" ] || return 0; done
    return 1
}

servers() {
    # With either of these, Muster installs the servers for itself and leaves the system as it is.
    if have micromamba || have pixi; then return; fi
    installed="${XDG_DATA_HOME:-$HOME/.local/share}/muster-programs"
    have postgres ||
        exists /usr/lib/postgresql/*/bin/postgres /usr/pgsql-*/bin/postgres /opt/homebrew/opt/postgresql*/bin/postgres \
            /usr/local/opt/postgresql*/bin/postgres "$installed"/*/bin/postgres ||
        brew_install postgresql@17 || apt_install postgresql || missing Postgres
    have redis-server || have valkey-server || exists "$installed"/*/bin/redis-server ||
        brew_install redis || apt_install redis-server || missing Redis
}

sandbox() {
    [ "$(uname)" != Linux ] || have bwrap || conda_install bubblewrap bwrap || apt_install bubblewrap
}

# The tests hold Muster's signatures to other people's implementations, which are in Python.
python_peers() {
    requirements="$tools/../tests/peers/requirements.txt"
    if cmp -s "$requirements" "$tools/python/requirements.txt"; then return; fi
    echo "Installing the tests' Python packages in $tools/python."
    python3 -c 'import ensurepip' 2>/dev/null || brew_install python || apt_install python3-venv || missing "Python 3"
    python3 -m venv --clear "$tools/python"
    "$tools/python/bin/pip" install --quiet --requirement "$requirements"
    cp "$requirements" "$tools/python/"
}

# Debian 12 has 1.18, and prepared statements need 1.21, so there it is built from Debian 13's source.
new_pgbouncer() {
    if pgbouncer --version 2>/dev/null | grep -qE 'PgBouncer (1\.(2[1-9]|[3-9][0-9])|[2-9])'; then return; fi
    if brew_install pgbouncer; then return; fi
    apt_install libevent-dev libssl-dev pkg-config || return 1
    echo "Building PgBouncer in $tools/pgbouncer."
    rm -rf "$tools/pgbouncer" && mkdir -p "$tools/pgbouncer/lists/partial" "$tools/bin"
    (
        cd "$tools/pgbouncer"
        # shellcheck disable=SC2016 # The variable is apt's.
        echo "deb-src $(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1) trixie main" >sources.list
        set -- -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD"
        apt-get "$@" update && apt-get "$@" source --download-only pgbouncer && tar xf pgbouncer_*.orig.tar.gz --strip-components=1 &&
            ./configure --without-cares && make -j2 pgbouncer && cp pgbouncer "$tools/bin/"
    ) >"$tools/pgbouncer.log" 2>&1
}

# Unpacked, because installing Debian's package would start a Prometheus server.
unpacked_promtool() {
    if have promtool || brew_install prometheus; then return; fi
    apt_update && mkdir -p "$tools/promtool" "$tools/bin" && (
        cd "$tools/promtool"
        apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus
        dpkg --extract ./*.deb . && ln -sf "$PWD/usr/bin/promtool" "$tools/bin/"
    )
}

# What the tests of deploy/ run.
cluster_tools() {
    have kubectl || conda_install kubernetes-client kubectl || brew_install kubectl || missing kubectl
    new_pgbouncer || missing "PgBouncer 1.21 or later"
    unpacked_promtool || missing promtool
    tool openssl
    tool docker-compose
    [ "$(uname)" = Linux ] || return 0
    have kube-apiserver || conda_install kubernetes-server kube-apiserver || missing kube-apiserver
    tool etcd
    tool buildah
    [ -x /usr/lib/podman/netavark ] || [ -x /usr/libexec/podman/netavark ] || apt_install netavark || missing netavark
}

have cc || apt_install build-essential || missing "A C compiler"

case "$1" in
run)
    [ -n "${MUSTER_DATABASE_URL:-}" ] && [ -n "${MUSTER_REDIS_URL:-}" ] || servers
    sandbox || echo "bubblewrap could not be installed, so checks will run without a sandbox."
    ;;
test)
    servers
    sandbox || missing bubblewrap
    tool curl
    tool git
    have chromium || have chromium-browser || have google-chrome || apt_install chromium || missing Chromium
    have npm || apt_install nodejs npm || brew_install node || missing Node
    python_peers
    cluster_tools
    ;;
lint)
    cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
    cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
    tool buf
    tool shellcheck
    python_peers
    ;;
esac
