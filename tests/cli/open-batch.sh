#!/bin/sh
# The check that open-batch makes of its own result, and what the pass tells the user.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

mkdir plugins
ln -s "$BUILD/tests/plugins/.libs/false-trait.so" plugins/

# opens STATUS GRAPH [FLAG...]
opens() {
    status=$1
    printf '<ir_version: 8, opset_import: ["" : 17, "test" : 1]>\ng %s\n' "$2" >in.onnxtxt
    shift 2
    expect "$status" "$GRAFT" run in.onnxtxt -o out.onnxtxt --plugin-path plugins --enable open-batch "$@"
}

reversing='(float[1,4] x) => (float[1,4] y) { y = test.Reverse(x) }'
opens 1 "$reversing"
contains stderr "the output 'y' of three batches at once differs from that of three runs"
[ ! -e out.onnxtxt ] || fail "a failed check left an output"
opens 0 "$reversing" --set open-batch.check=false

opens 0 '(float[1,n,4] x, float[4] k) => (float[1,n,4] y) { y = Mul(x, k) }' --report report.json --set open-batch.name=N
contains out.onnxtxt '(float[N,n,4] x, float[4] k) => (float[N,n,4] y)'
contains stdout "all samples share 'k'"
contains report.json '"checked_with"'

opens 0 '(int64[1,2] i) => (float[1,2] y) <float[1] table = {5}> { y = Gather(table, i) }' --report report.json
contains stdout 'was not tried, since the model does not run on drawn inputs'
lacks report.json '"checked_with"'
