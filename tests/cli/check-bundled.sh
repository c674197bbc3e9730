#!/bin/sh
# Every bundled pass holds under graft check, in a quick round. INSTANCES=1000 makes it the full one, and SEED another.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

check() {
    expect 0 "$GRAFT" check -n "${INSTANCES:-50}" --seed "${SEED:-1}" "$@"
    lacks stdout 'warning:'
    lacks stdout 'fewer than were asked for'
    # A mistake in a rule that shows only on a match is a note, which gives its place.
    lacks stdout 'rules.yaml:'
    cat stdout
}

# The others change the model on purpose, and require-ops rewrites nothing.
"$GRAFT" passes | awk '$2 != "changes-model" && $1 != "require-ops" { print $1 }' >names
[ "$(wc -l <names)" -gt 60 ] || fail "too few passes: $(cat names)"
printf 'opset: 18\nint8-kernels: onnxruntime\n' >opset-18.yaml
{
    echo 'target: opset-18.yaml'
    echo 'passes:'
    sed 's/^opset$/{pass: opset, options: {version: 18}}/; s/^/  - /' names
} >all.yaml
check -p all.yaml
contains stdout "$(wc -l <names) held, 0 refuted"
