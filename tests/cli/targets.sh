#!/bin/sh
# Targets: the veto, the goal, the choice of lowerings, and what the commands say of them.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

# model NAME OPSET GRAPH
model() {
    printf '<ir_version: 8, opset_import: ["" : %s]>\ng %s\n' "$2" "$3" >"$1.onnxtxt"
}

# run STATUS MODEL TARGET [FLAG...], where TARGET is the text of a target. The result is out.onnxtxt.
run() {
    rm -f out.onnxtxt
    printf 'name: npu\n%s\n' "$3" >npu.yaml
    status=$1 input=$2.onnxtxt
    shift 3
    expect "$status" "$GRAFT" run "$input" -o out.onnxtxt --target npu.yaml --verify "$@"
    [ "$status" = 0 ] || [ ! -e out.onnxtxt ] || fail "a model that does not fit was written"
}

# has_ops OP...: the result has these, in alphabetical order, and no other.
has_ops() {
    found=$("$GRAFT" info out.onnxtxt | sed -n '/^Ops/,/^$/s/^  \([^ ]*\) .*/\1/p' | sort | xargs)
    [ "$found" = "$*" ] || fail "the ops are $found, not $*"
}

model swish 14 '(float[1,4] x) => (float[1,4] y) { y = HardSwish(x) }'
model layer 17 '(float[2,2] x) => (float[2,2] y) <float[2,2] w = {1,2,3,4}, float[2] b = {1,2}> { t = MatMul(x, w) y = Add(t, b) }'
model open 17 '(float[N,4] x) => (float[N,4] y) { y = Relu(x) }'
model ramp 14 '(float[4] x) => (float[4] y) <float three = {3}, float zero = {0}, float six = {6}> {
  a = Add(x, three) c = Clip(a, zero, six) y = Div(c, six) }'

"$GRAFT" targets >listed
for name in default onnxruntime onnxruntime-vnni openvino; do
    grep -q "^$name " listed || fail "$name is not listed"
    expect 0 "$GRAFT" run swish.onnxtxt -o out.onnxtxt --target $name
    has_ops HardSwish
done

# A whole domain may be the default one.
run 0 swish 'ops: [ai.onnx.*]'
has_ops HardSwish

# A lowering that keeps the arithmetic goes ahead before a step, and one that changes it does not.
model pixels 13 '(float[4] x) => (uint8[4] y) <float low = {0}, float high = {255}> { c = Clip(x, low, high) y = Cast<to=2>(c) }'
run 0 pixels 'ops: [Max, Min, Cast]'
has_ops Cast Max Min
model thirds 13 '(float[4] x) => (float[4] y) <float three = {3}> { q = Div(x, three) y = Floor(q) }'
run 1 thirds 'ops: [Mul, Floor]'
contains stderr 'could be a whole step'

# What was asked for and not done is named.
run 1 layer 'opset: 13' --exact
contains stderr 'takes is 13, but target-opset is left out by --exact'
run 0 layer 'ops: [Gemm]' --enable float16
contains stdout 'float16: nothing is converted'

# ONNX Runtime gets its own quantizers for those of IR.
model codes 13 '(float[4] x) => (uint8[4] y) <float s = {0.3}, uint8 z = {4}> { y = QuantizeLinear(x, s, z) }'
expect 0 "$GRAFT" run codes.onnxtxt -o codes.xml
grep -q FakeQuantize codes.xml || fail "the IR has no FakeQuantize"
expect 0 "$GRAFT" run codes.xml -o out.onnxtxt --target onnxruntime --compare

# The way depends on what the target has, and may be long.
run 0 swish 'ops: [HardSigmoid, Clip, Add, Mul]'
has_ops HardSigmoid Mul
run 0 swish 'ops: [Clip, Add, Mul]'
has_ops Add Clip Mul
run 0 swish 'ops: [Relu, Add, Mul]'
has_ops Add Mul Relu
run 0 swish 'ops: [Greater, Where, Add, Mul]'
has_ops Add Greater Mul Where
run 0 swish 'ops: [Less, Where, Add, Mul]'
has_ops Add Less Mul Where

# What cannot be lowered stays as it was written, and the message says why.
run 1 swish 'ops: [Add, Mul]'
contains stderr "npu has no HardSwish, at HardSwish 'y' (decompose would not help, since npu has no HardSigmoid)"
run 1 swish 'ops: [Clip, Add, Mul]' --disable decompose
contains stderr 'decompose is disabled'
run 1 swish 'ops: [Clip, Add, Mul]' --exact
contains stderr 'decompose is left out by --exact'
run 1 swish 'ops: [Clip, Add, Mul]' --keep y
contains stderr 'keep mark'
model floor 17 '(float[4] x) => (float[4] y) <float c = {3}> { t = Div(x, c) y = Floor(t) }'
run 1 floor 'ops: [Mul, Floor]'
contains stderr "lower-div-to-mul declines, since 't' reaches Floor 'y'"

# A lowering that changes results must be allowed.
model qdq 17 '(float[4] x) => (float[4] y) <float s = {0.5}, int8 z = {0}> { q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }'
run 1 qdq 'ops: [Clip]'
contains stderr "lower-qdq-to-clip changes results, so it needs the target's 'allow'"
run 0 qdq 'ops: [Clip]
allow: lower-qdq-to-clip'
has_ops Clip

# The veto holds for any pass with a named target, and only for the bundled ones without.
run 0 layer 'ops: [MatMul, Add]' --explain matmul-add-fuse
has_ops Add MatMul
contains stderr 'npu has no Gemm'
run 0 layer 'ops: [Gemm, MatMul, Add]'
has_ops Gemm
model double 17 '(double[4] x) => (double[4] y) { y = Relu(x) }'
printf 'passes: [{pass: mine, match: Relu(x), replace: LeakyRelu<alpha=0.0>(x), once: true}]\n' >mine.yaml
sed 's/: 17/: 19/' double.onnxtxt >double-19.onnxtxt
expect 0 "$GRAFT" run double-19.onnxtxt -o out.onnxtxt -p mine.yaml
has_ops LeakyRelu
expect 0 "$GRAFT" run double-19.onnxtxt -o out.onnxtxt -p mine.yaml --target onnxruntime --explain mine
has_ops Relu
contains stderr 'onnxruntime has no LeakyRelu for double'
model ints 17 '(int32[2,2] x) => (int32[2,2] y) <int32[2] b = {1,2}> { t = MatMul(x, x) y = Add(t, b) }'
expect 0 "$GRAFT" run ints.onnxtxt -o out.onnxtxt
has_ops Add MatMul

# A kept spelling goes whole, to one op that the target has, or not at all.
keeps='keeps: ["Div(Clip(Add(x, 3), 0, 6), 6)"]'
run 0 ramp "$keeps"
has_ops HardSigmoid
run 0 ramp "$keeps
ops: [Add, Clip, Div, Mul]"
has_ops Add Clip Div
printf 'passes: [{pass: mine, match: "Div(x, c:const)", replace: x * (1 / c)}]\n' >mine.yaml
run 0 ramp "$keeps" -p mine.yaml --explain mine
has_ops Add Clip Div
contains stderr "Div 'y' is part of a spelling that the target keeps"
run 0 ramp 'keeps: ["Div(Clip(Add(x, 3), 0, 6), 6) | Mul(Clip(Add(x, 3), 0, 6), ~0.166667)"]' -p mine.yaml
has_ops Add Clip Mul
run 0 ramp "$keeps
ops: [Add, Clip, Mul]"
has_ops Add Clip Mul

# Types, conditions, patterns, exceptions and opsets of one op.
run 0 open 'ops: {Relu: [float], Clip: }'
has_ops Relu
run 0 open 'ops: {Relu: [float16], Clip: }'
has_ops Clip
run 0 open 'ops: {Relu: {types: {Y: [float16]}}, Clip: }'
has_ops Clip
run 0 open 'ops: {Relu: [{opset: [7, 13]}, {opset: [17, latest], where: rank(x) == 2}]}'
run 1 open 'ops: {Relu: {opset: 13}}'
contains stderr 'npu has no Relu in opset 17'
run 1 open 'ops: {Relu: {where: "shape(y)[0] == 1"}}'
contains stderr "npu has no such Relu: 'shape(y)[0] == 1' cannot be proven"
run 1 open 'ops: [Relu]
lacks: {match: Relu(x), where: rank(x) == 2, why: it takes only images}'
contains stderr 'npu has no such Relu: it takes only images'
run 0 layer 'ops: {Conv: {match: "Conv<group=1, ...>(x, w:const, ...)"}, Reshape: , Add: {where: rank(x) == 4}}'
has_ops Add Conv Reshape
echo '[Relu]' >list.yaml
run 0 open 'ops: list.yaml'
run 1 double-19 'all-of: onnxruntime
ops: [LeakyRelu]' --disable lower-relu-to-max

# A whole domain, with an op that passes know by a shorter name.
cat >domain.onnxtxt <<'END'
<ir_version: 8, opset_import: ["" : 17, "org.openvinotoolkit" : 1]>
g (float[4] x, float l, float h) => (float[4] y) { y = org.openvinotoolkit.FakeQuantize<levels=256>(x, l, h, l, h) }
END
run 0 domain 'ops: [org.openvinotoolkit.*]'
has_ops FakeQuantize

# Opsets and shapes.
run 0 swish 'opset: [11, 13]'
contains out.onnxtxt '"" : 13'
run 0 swish 'opset: [18, latest]'
contains out.onnxtxt '"" : 18'
run 1 swish 'opset: 9'
contains stderr 'graft converts to those from 11'
run 1 open 'static-shapes: true'
contains stderr "the input 'x' is float[N,4]; --input-shape pins it"
run 0 open 'static-shapes: true' --input-shape x:2,4
model ragged 17 '(float[4] x) => (int64[1,?] y) { t = NonZero(x) y = Neg(t) }'
run 1 ragged 'static-shapes: true'
contains stderr "at NonZero 't'"
lacks stderr Neg

# Bodies are lowered, and functions are inlined unless the target runs them.
model branch 17 '(bool c, float[4] x) => (float[4] y) {
  y = If(c) <then_branch = a () => (float[4] t) { t = Neg(x) }, else_branch = b () => (float[4] e) { e = Relu(x) }> }'
run 0 branch 'ops: [If, Mul, Relu]'
has_ops If Mul Relu
cat >call.onnxtxt <<'END'
<ir_version: 8, opset_import: ["" : 17, "my" : 1]>
g (float[4] x) => (float[4] y) { y = my.Flip(x) }
<domain: "my", opset_import: ["" : 17]>
Flip (x) => (y) { y = Neg(x) }
END
run 0 call 'ops: [Mul]'
has_ops Mul
run 0 call 'ops: [Mul]' --disable inline-functions
has_ops Mul
run 0 call 'ops: [my.Flip]'
has_ops Neg my.Flip
run 0 call 'ops: [Neg]
functions: true' -p none
has_ops Neg my.Flip

# A pipeline names its target from its own folder, and the flag goes before it.
mkdir job
echo 'ops: [Clip]' >job/clip.yaml
printf 'extends: simplify\ntarget: clip.yaml\n' >job/pipeline.yaml
expect 0 "$GRAFT" run open.onnxtxt -o out.onnxtxt -p job/pipeline.yaml --depfile out.d
has_ops Clip
contains out.d job/clip.yaml
expect 0 "$GRAFT" run open.onnxtxt -o out.onnxtxt -p job/pipeline.yaml --target openvino
has_ops Relu

# A batch is not up to date once its target has changed.
expect 0 "$GRAFT" run open.onnxtxt --out-dir results --target job/clip.yaml --report results.jsonl
echo 'ops: [Max]' >job/clip.yaml
expect 0 "$GRAFT" run open.onnxtxt --out-dir results --target job/clip.yaml --report results.jsonl --resume
contains results/open.onnxtxt Max

# A vendor's lowering goes before a bundled one, and only a target runs it.
mkdir vendor
printf 'name: acme\nops: [Max, Clip]\n' >vendor/acme.target.yaml
printf 'pass: acme-relu\nlowering: true\nmatch: Relu(x)\nreplace: Max(0, x)\n' >vendor/acme.rules.yaml
expect 0 "$GRAFT" run open.onnxtxt -o out.onnxtxt --plugin-path vendor --target acme
has_ops Max
expect 0 "$GRAFT" run open.onnxtxt -o out.onnxtxt --plugin-path vendor
has_ops Relu

before=$(ls)
expect 0 "$GRAFT" info open.onnxtxt --plugin-path vendor --target acme
contains stdout 'acme has no Relu'
contains stdout 'acme-relu lowers that'
expect 0 "$GRAFT" info open.onnxtxt --target openvino --json
contains stdout '"fits": true'
[ "$(ls)" = "$before" ] || fail "graft info wrote a file"

# Mistakes name their place, before any model is read.
mistake() {
    run 2 absent "$1"
    contains stderr "$2"
}
mistake 'ops: [Reluu]' "npu.yaml:2:7: unknown op 'Reluu'; did you mean 'Relu'?"
mistake 'op: [Relu]' "did you mean 'ops'?"
mistake 'ops:' "'ops' is empty"
mistake 'ops: Relu' 'a list of ops is written [A, B]'
mistake 'ops: {Relu: []}' 'this list is empty'
mistake 'ops: {Relu: [single]}' 'must be an element type'
mistake 'ops: {Relu: {types: {Z: [float]}}}' "Relu has no input or output 'Z'"
mistake 'ops: {Relu: {match: Neg(x)}}' 'does not start at Relu'
mistake 'ops: {Relu: {where: rank(z) == 1}}' "'z'"
mistake 'ops: {Relu: {when: x}}' "did you mean 'where'?"
mistake 'opset: [17, 13]' 'must run upward'
mistake 'opset: new' "'opset' must be a number"
mistake 'static-shapes: maybe' 'must be true or false'
mistake 'keeps: ["Mul(x"]' 'npu.yaml:2:'
mistake 'keeps: [{why: none}]' "this needs 'match'"
mistake 'allow: dead-code' 'dead-code is no lowering'
mistake 'all-of: onxruntime' "did you mean 'onnxruntime'?"
mistake 'all-of: onnxruntime
opset: 40' 'no opset is left'
expect 2 "$GRAFT" run open.onnxtxt -o out.onnxtxt --target absent.yaml
contains stderr 'cannot read absent.yaml'
echo 'ops: [Reluu]' >vendor/broken.target.yaml
expect 2 "$GRAFT" targets --plugin-path vendor
contains stdout acme
contains stderr broken.target.yaml:1:7
printf 'passes: [{pass: mine, lowering: true, match: Relu(x), replace: "Max(x, 0)"}]\n' >mine.yaml
expect 2 "$GRAFT" plan -p mine.yaml
contains stderr 'a lowering belongs in a file'
