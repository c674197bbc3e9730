#!/usr/bin/env bash
# tests/compat/abi.sh RELEASE-FOLDER INCLUDE-FOLDER LIBRARY
# Fails if the library lacks a symbol of the release, or the headers have changed a function or a type that it had.
# Types are taken from the headers alone. In a library's debug information, they mix with its private definitions.
set -euo pipefail
export LC_ALL=C
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

sed -n "s/.*<elf-symbol name='\([^']*\)' version='\([^']*\)'.*/\1@@\2/p" "$1/libgraft.abi" | sort >"$work/symbols"
nm -D --defined-only "$3" | cut -d' ' -f3 | sort | comm -23 "$work/symbols" - | sed 's/^/The library lacks /' | tee "$work/lost"
[ -s "$work/symbols" ] && [ ! -s "$work/lost" ] || exit 1

# compile INCLUDE-FOLDER NAME: a library with a pointer to each function of the release, and to a plugin's entry point.
compile() {
    {
        (cd "$1" && printf '#include <%s>\n' graft/*.h)
        { cut -d@ -f1 "$work/symbols" && echo graft_plugin_v1; } | sed 's/.*/__typeof__(&) *to_&;/'
    } | gcc -I"$1" -g -shared -fPIC -x c - -o "$work/$2.so"
}
compile "$1/include" old
compile "$2" new
abidiff --suppressions "$(dirname "$0")/growth.abignore" "$work/old.so" "$work/new.so"
