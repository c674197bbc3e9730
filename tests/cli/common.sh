# shellcheck shell=sh
# Sourced by each shell test. Sets $GRAFT, $TOP (the source tree) and $BUILD, and enters an empty scratch folder.
set -eu

TOP=$(cd "$(dirname "$0")/../.." && pwd)
BUILD=${BUILD:-$TOP/build}
GRAFT=$(realpath "${GRAFT:-$BUILD/.libs/graft}")
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
cd "$SCRATCH"

fail() {
    printf 'FAIL: %s\n' "$*" >&2
    exit 1
}

# expect STATUS COMMAND...: runs the command, with its output in the files `stdout` and `stderr`.
expect() {
    wanted_status=$1
    shift
    actual_status=0
    "$@" >stdout 2>stderr || actual_status=$?
    [ "$actual_status" = "$wanted_status" ] ||
        fail "$*: exit $actual_status, not $wanted_status: $(cat stdout stderr)"
}

# contains FILE TEXT, lacks FILE TEXT
contains() {
    grep -qF -- "$2" "$1" || fail "$1 lacks '$2': $(cat "$1")"
}

lacks() {
    [ -f "$1" ] || fail "$1 is missing"
    ! grep -qF -- "$2" "$1" || fail "$1 contains '$2': $(cat "$1")"
}
