#!/bin/sh
# The text format: places and causes of mistakes, limits, and listings.
. "$(dirname "$0")/common.sh"

# refuses TEXT MESSAGE: TEXT follows a header line.
refuses() {
    printf '<ir_version: 10, opset_import: ["" : 21]>\n%s\n' "$1" >bad.onnxtxt
    expect 1 "$GRAFT" run bad.onnxtxt -p none -o out.onnxtxt
    contains stderr "bad.onnxtxt:$2"
    [ ! -e out.onnxtxt ] || fail "output was left behind"
}

repeat() {
    yes "$2" | head -n "$1" | tr -d '\n'
}

refuses 'g (float x) => (y) { y = Relu(z) }' "2:31: nothing defines 'z'"
refuses 'g (float "é") => (y) { }' "2:19: nothing defines 'y'"
refuses 'g (float x) => (x) { x = Relu(x) }' "2:22: 'x' is defined twice"
refuses 'g (flaot x) => (x) { }' "2:4: expected a type, found 'flaot'"
refuses 'g (float x) => (y) { y = Add(x, 1) }' "2:33: expected a value's name or ')', found '1'"
refuses 'g (float x) => (y) { y = Relu(x)' "3:1: expected a node or '}', found the end"
refuses 'g (float "x) => (x) { }' "2:10: this string has no closing quote"
refuses 'g () => (w) <int8[2] w = ...> { }' "2:26: '...' stands for values"
refuses 'g () => (w) <float[9] w = {1, ...}> { }' "2:31: '...' stands for values"
refuses 'g () => (w) <float16[2] w = > { }' "2:14: this float16[2] constant has no values"
refuses 'g () => (w) <float[3] w = {1, 2}> { }' "2:14: this float[3] constant needs 3 values, but has 2"
refuses 'g () => (w) <int4[3] w = {1, 2, 3}> { }' "2:14: this int4[3] constant needs 2 packed bytes"
refuses 'g () => (w) <float[N] w = {1}> { }' "2:14: this float[N] constant needs a number"
refuses 'g () => (w) <float[9999999999,9999999999] w = {1}> { }' "2:14: this float[9999999999,9999999999] constant has too"
refuses 'g () => (w) <int8 w = {128}> { }' "2:24: 128 is outside the range -128 to 127"
refuses 'g () => (w) <float w = {1e39}> { }' "2:25: 1e39 does not fit float"
refuses 'g () => (w) <float16 w = {1.5}> { }' "2:27: float16 values are written as integer bit patterns"
refuses 'g () => (y) { y = Op<a = []>() }' "2:26: an empty list needs a type"
refuses 'g () => (y) { y = Op<a = 1, a = 2>() }' "2:29: the attribute 'a' is given twice"
refuses "g ($(repeat 5000 'seq(')" "2:136: types are nested more than 32 deep"
refuses "g $(repeat 5000 '() => () { = Op<b = g ')" "2:727: bodies are nested more than 32 deep"
refuses "g (float[$(repeat 40 '1,')1] x) => (x) { }" "2:74: a shape has more than 32 dimensions"

printf '\377\376<\0' >wide.onnxtxt
expect 1 "$GRAFT" print wide.onnxtxt
contains stderr UTF-16

escape=$(printf '\033')
cat >listed.onnxtxt <<EOF
<ir_version: 10, opset_import: ["" : 21]>
g (float["${escape}[2J"] "é${escape}[31m") => (float[] y) <int32[2000] w = {$(repeat 1999 '7,')7}, float16 h = {15872}> {
  y = Relu("é${escape}[31m")
}
EOF
expect 0 "$GRAFT" print listed.onnxtxt
lacks stdout "$escape"
contains stdout 'Relu("é\x1b[31m")'
contains stdout 'int32[2000] w = {7, 7, 7, 7, ...}'
contains stdout '{15872}  # 1.5'
