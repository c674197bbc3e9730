#!/bin/sh
# graft compare and run --compare, on the reference kernels, which every build has.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

# model NAME NODES [INPUTS [OUTPUTS]]
model() {
    printf '<ir_version: 8, opset_import: ["" : 18]>\ng (%s) => (%s) { %s }\n' \
        "${3:-float[n,4] x}" "${4:-float[n,4] y}" "$2" >"$1.onnxtxt"
}

# compare STATUS A B [FLAG...]
compare() {
    status=$1 a=$2.onnxtxt b=$3.onnxtxt
    shift 3
    expect "$status" "$GRAFT" compare "$a" "$b" --runtime reference "$@"
}

model abs 't = Neg(x) u = Abs(t) y = Neg(u)'
model relu 't = Neg(x) u = Relu(t) y = Neg(u)'
model same 'v = Abs(x) y = Neg(v)'

expect 0 "$GRAFT" compare --help
contains stdout "Examples:"
compare 0 abs same
contains stdout "reference kernels"
contains stdout "The models agree."
compare 3 abs relu --inner
contains stdout "They first part at 'u'"
contains stderr "differs from abs.onnxtxt in 1 of 1 outputs"
compare 3 abs relu --inner --json
contains stdout '"agrees": false'
contains stdout '"first_difference": "u"'

# Shapes, ranges and seeds
compare 0 abs relu --range x=-5,0 --dim n=7
contains stdout "float[7,4]"
compare 0 abs same --shape x=3,4
contains stdout "float[3,4]"
compare 3 abs relu --json
mv stdout first
compare 3 abs relu --json
cmp first stdout || fail "the same seed gave another report"
compare 3 abs relu --json --seed 1
[ "$(sed 's/.*"outputs"//' first)" != "$(sed 's/.*"outputs"//' stdout)" ] || fail "another seed gave the same results"
for mistake in --shape=x=3,5 --shape=z=1 --dim=m=1 --dim=n=-1 --range=x=2,1 --range=x=a,b --atol=-1 --rtol=nan \
    --runtime=absent; do
    compare 2 abs same "$mistake"
done
compare 1 abs same --dim n=2000000000
contains stderr "too large"
compare 1 abs absent

# Tolerances
model plain 'y = Identity(x)'
model shifted 'c = Constant<value_float=0.01>() y = Add(x, c)'
compare 3 plain shifted
compare 0 plain shifted --atol 2e-2 --rtol 0
compare 3 plain shifted --atol 5e-3 --rtol 0
compare 0 plain shifted --atol 0 --rtol 2e-3 --range x=10,20
compare 3 plain shifted --atol 0 --rtol 4e-4 --range x=10,20
model tiny 'c = Constant<value_float=1e-9>() y = Mul(x, c)'
model tinier 'c = Constant<value_float=1e-10>() y = Mul(x, c)'
compare 3 tiny tinier

# No tolerance covers NaN or infinity on one side, and on both they prove nothing.
model nan 'z = Sub(x, x) y = Div(z, z)'
model inf 'z = Sub(x, x) a = Abs(x) y = Div(a, z)'
model minus 'z = Sub(x, x) a = Abs(x) b = Neg(a) y = Div(b, z)'
for pair in "plain nan" "nan plain" "plain inf" "inf plain" "inf minus" "inf nan"; do
    compare 3 "${pair% *}" "${pair#* }" --atol 1e30 --rtol 1e30 --json
    contains stdout '"absolute_error": "inf"'
done
compare 0 nan nan
contains stdout "8 of 8 are NaN or infinite in both"
contains stdout "1 of 1 outputs hold no finite number"

# Integers that a double does not tell apart
for sign in '' -; do
    model even "c = Constant<value_int=${sign}4611686018427387904>() y = Add(x, c)" 'int64[2] x' 'int64[2] y'
    model odd "c = Constant<value_int=${sign}4611686018427387905>() y = Add(x, c)" 'int64[2] x' 'int64[2] y'
    compare 3 even odd --json
    contains stdout '"absolute_error": 1.0'
done

# The interface
model turned 'y = Transpose(x)' 'float[n,4] x' 'float[4,n] y'
compare 3 plain turned
contains stdout "the shapes differ"
model renamed 'z = Identity(x)' 'float[n,4] x' 'float[n,4] z'
compare 3 plain renamed
contains stdout "the second model lacks it"
model needy 'y = Add(x, k)' 'float[n,4] x, float k'
compare 3 plain needy
contains stderr "needs the input 'k'"
model opaque 'y = Mystery(x)'
compare 1 plain opaque
contains stderr "opaque.onnxtxt does not run"

# Random sizes respect what the model proves equal, and names that are formulas.
model product 'y = MatMul(x, w)' 'float[n,k] x, float[rows,m] w' 'float[n,m] y'
compare 0 product product
compare 0 product product --dim rows=5
contains stdout "float[2,5]"
model cached 'all = Concat<axis=0>(past, x) y = Add(all, mask)' 'float["p + n"] mask, float[p] past, float[n] x' 'float[?] y'
compare 0 cached cached --dim p=7
contains stdout "float[9]"

# run --compare
model softmax 'y = Softmax(x)'
cp softmax.onnxtxt original
warm() {
    status=$1
    shift
    expect "$status" "$GRAFT" run softmax.onnxtxt --passes softmax-temperature \
        --set softmax-temperature.temperature=2 "$@"
}
expect 0 "$GRAFT" run abs.onnxtxt -o out.onnx --compare --runtime reference
contains stdout "The models agree."
expect 2 "$GRAFT" run abs.onnxtxt -o out.onnx --atol 1
contains stderr "--atol goes with --compare"
warm 3 -o warm.onnx --compare --runtime reference --json
contains stdout '"comparison": {"agrees": false'
[ -f warm.onnx.rejected ] || fail "the result that differs was not kept"
warm 3 -o softmax.onnxtxt --compare --runtime reference
cmp original softmax.onnxtxt || fail "a result that differs replaced its input"
# A model that was done without the comparison, or with a looser one, is not done.
warm 0 --out-dir many --report report --resume
warm 3 --out-dir many --report report --resume --compare --runtime reference
warm 0 --out-dir many --report report --resume --compare --runtime reference --atol 1
warm 3 --out-dir many --report report --resume --compare --runtime reference

# Random inputs show a rewrite that trusts the names of axes, unless the user does.
for case in same-axis-name same-axis-name-across-inputs; do
    named=$TOP/tests/regressions/$case.onnxtxt
    expect 0 "$GRAFT" run "$named" -o trusting.onnx --trust-dim-names --verify --compare --runtime reference
    expect 3 "$GRAFT" compare "$named" trusting.onnx --runtime reference
    contains stderr "where axes of one name differ in size"
    contains stdout "the shapes differ"
    expect 0 "$GRAFT" compare "$named" trusting.onnx --runtime reference --trust-dim-names
    expect 0 "$GRAFT" run "$named" -o careful.onnx --verify --compare --runtime reference
    echo 'passes: [{pass: trusting, match: "Reshape|Slice(x, ...)", replace: x}]' >trusting.yaml
    expect 3 "$GRAFT" run "$named" -o wrong.onnx -p trusting.yaml --verify
    expect 3 "$GRAFT" run "$named" -o wrong.onnx -p trusting.yaml --compare --runtime reference
done
expect 0 "$GRAFT" compare "$named" trusting.onnx --runtime reference --dim n=3
expect 2 "$GRAFT" run "$named" -o out.onnx --trust-dim-names --distinct-dims

# A plugin's edit of the interface is repeated on the original, if the pass declares it. The other passes are checked.
mkdir probes
ln -s "$BUILD/tests/plugins/.libs/probes.so" probes/
edit() {
    expect "$1" "$GRAFT" run abs.onnxtxt -o edited.onnx --plugin-path probes --passes "$2" --compare --runtime reference
}
edit 0 renames-openly
contains stdout "renamed"
edit 3 renames-quietly
edit 3 renames-openly,neg-to-abs
