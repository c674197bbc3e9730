#!/usr/bin/env bash
# tests/compat/kit.sh OLD-INCLUDE-FOLDER NEW-INCLUDE-FOLDER
# Fails, and prints them, if the new kit lacks or has changed a header, function, macro, constant or field of the old.
# A plugin holds its own copy of the kit, so what must last is what its source can name. abidiff does not see that.
set -euo pipefail
export LC_ALL=C
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# From preprocessed C, a line for each typedef, each constant, and each declaration in a struct with its place there.
types() {
    tr -s '[:space:]' ' ' | grep -oE '(typedef )?(struct|enum) [^;{(]*\{[^}]*\}[^;]*;|typedef [^;{]*;' | awk -F' *[{}] *' '
        !/kit_|KIT_/ { next }
        { print $1, $3 }
        $1 ~ /enum/ { for (i = split($2, items, / *, */); i > 0; i--) if (items[i]) print $1, items[i] }
        $1 ~ /struct/ { for (i = split($2, items, / *; */) - 1; i > 0; i--) print $1, i, items[i] }'
}

# describe INCLUDE-FOLDER
describe() {
    (cd "$1" && printf '#include <%s>\n' graft/kit/*.h) | tee "$work/all.c"
    gcc -I"$1" -fsyntax-only -aux-info "$work/functions" "$work/all.c"
    sed -n 's|^/\* [^*]*graft/kit/[^*]*\*/ \([^;]*\);.*|\1|p' "$work/functions"
    gcc -I"$1" -E -dM "$work/all.c" | grep -oE '^#define KIT_\w+(\([^)]*\))?'
    gcc -I"$1" -E -P "$work/all.c" | types
}

describe "$1" | sort -u >"$work/old"
describe "$2" | sort -u >"$work/new"
comm -23 "$work/old" "$work/new" | sed 's/^/The kit no longer has: /' | tee "$work/lost"
[ ! -s "$work/lost" ]
