# shellcheck shell=bash
# What quickstart and check share.
set -euo pipefail

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=$(nproc)

# Installs those of the Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu. Going on as if these were installed: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}" >&2
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

prepare_to_build() {
    install_packages gcc libc6-dev make autoconf automake libtool pkg-config \
        libglib2.0-dev libyaml-dev libjansson-dev libxxhash-dev libzip-dev libcmocka-dev
    [ -x "$top/configure" ] || autoreconf -i "$top"
}

# build_in FOLDER [CONFIGURE OPTION...]. A folder that is configured so already stays as it is.
build_in() {
    local folder=$1
    shift
    mkdir -p "$folder"
    if [ ! -f "$folder/Makefile" ] || [ "$(cat "$folder/options" 2>/dev/null)" != "$*" ]; then
        (cd "$folder" && "$top/configure" --quiet "$@")
        echo "$*" >"$folder/options"
    fi
    make -s -C "$folder" -j"$jobs" V=0 >/dev/null
}

# The sanitizers guess the extent of a plugin's thread-local storage from its address. Now and then they guess wrong,
# and the search for leaks crashes.
export ASAN_OPTIONS=intercept_tls_get_addr=0

# One build, by clang, serves the sanitized tests and the fuzzers.
build_sanitized() {
    prepare_to_build
    install_packages clang libclang-rt-dev
    build_in "$top/build-check/sanitize" --enable-werror --enable-sanitizers --enable-fuzzers CC=clang CFLAGS='-O1 -g1'
}

declared_functions() {
    grep -ohP 'GRAFT_API [^(]*?\K\bgraft_\w+(?=\()' "$top"/include/graft/*.h | grep -v '^graft_plugin_v' | sort
}

# describe_abi LIBRARY
describe_abi() {
    objdump -h "$1" | grep debug_info >/dev/null || { echo "$1 was built without -g" >&2 && return 1; }
    abidw --suppressions "$top/tests/compat/private.abignore" --drop-undefined-syms --no-corpus-path \
        --no-comp-dir-path --no-show-locs --no-elf-needed --no-parameter-names --short-locs --type-id-style hash "$1"
}
