#!/bin/sh
# append and prepend: what is connected, what things are called afterwards, each refusal, and the other model's files.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

# model NAME OPSET GRAPH
model() {
    printf '<ir_version: 8, opset_import: ["" : %s, "mine" : 1]>\n%s\n' "$2" "g $3" >"$1.onnxtxt"
}

# join STATUS PASS OWN OTHER [FLAG...]: the result is in out.onnxtxt.
join() {
    status=$1 pass=$2 own=$3 other=$4
    shift 4
    rm -f out.onnxtxt
    expect "$status" "$GRAFT" run "$own.onnxtxt" -p none -o out.onnxtxt --enable "$pass" \
        --set "$pass.model=$other.onnxtxt" "$@"
    [ "$status" = 0 ] || [ ! -e out.onnxtxt ] || fail "a failed join left an output"
}

model net 17 '(float[n,3] x) => (float[n,3] y) <float w = {2}> { ["step"] t = Mul(x, w)  y = Relu(t) }'
model two 17 '(float[n,3] x, float[n,3] mask) => (float[n,3] y, float[n,3] z) { y = Mul(x, mask)  z = Neg(x) }'

# The only output feeds the only input. Every name clashes, and the ports keep theirs.
join 0 append net net
contains out.onnxtxt '(float[n,3] x) => (float[n,3] y)'
contains out.onnxtxt 'y_2 = Relu(t)'
[ "$(grep -cF "[step]" out.onnxtxt)" = 1 ] || fail "two nodes have one name: $(cat out.onnxtxt)"
join 0 prepend net net
contains out.onnxtxt '(float[n,3] x) => (float[n,3] y)'

# By name, with an input that both models read, and an output that stays.
model pool 17 '(float[m,3] mask, float[m,3] y, float k) => (float[m,3] z) { s = Add(y, mask)  z = Mul(s, k) }'
join 0 append two pool
contains out.onnxtxt '(float[n,3] x, float[n,3] mask, float k) => (float[n,3] z, float[n,3] z_2)'
contains out.onnxtxt 's = Add(y, mask)'
join 0 append two pool --set append.keep-outputs=true
contains out.onnxtxt '=> (float[n,3] y, float[n,3] z, float[n,3] z_2)'

# By a map, from an inner tensor to two inputs.
model sum 17 '(float[m,3] a, float[m,3] b) => (float[m,3] c) { c = Add(a, b) }'
join 0 append net sum --set 'append.map=t: [a, b]'
contains out.onnxtxt '=> (float[n,3] y, float[n,3] c)'
contains out.onnxtxt 'c = Add(t, t)'
join 0 prepend two sum --set 'prepend.map=c: mask'
contains out.onnxtxt '(float[m,3] a, float[m,3] b, float[m,3] x) =>'
contains out.onnxtxt 'y = Mul(x, c)'

# Axes share a name only where a connection ties them.
model search 17 '(float[q,3] y, float[q,3] bias, float[n,3] documents) => (float[q,n] scores) {
  query = Add(y, bias)
  scores = Gemm<transB=1>(query, documents)
}'
join 0 append net search
contains out.onnxtxt '(float[n,3] x, float[n,3] bias, float[n_2,3] documents) => (float[n,n_2] scores)'
join 0 append net net --keep y
contains out.onnxtxt '=> (float[n,3] y_2)'

# A model that only passes its input on, with a default that becomes a constant.
model pass 17 '(float[m,3] a, float d) => (float[m,3] a, float e) <float d = {4}> { e = Neg(d) }'
join 0 append net pass
contains out.onnxtxt '(float[n,3] x) => (float[n,3] a, float e)'
join 0 prepend net pass --set 'prepend.map=a: x'
contains out.onnxtxt '(float[m,3] a) => (float[m,3] y, float e)'

# Bodies, functions, and ops that graft does not know.
model rich 17 '(float[m,3] a, bool c) => (float[m,3] b) {
  u = mine.Op<level=2>(a)
  v = mine.Twice(u)
  b = If<then_branch = p () => (float[m,3] t) { t = Neg(v) }, else_branch = q () => (float[m,3] x) { x = Abs(v) }>(c)
}
<domain: "mine", opset_import: ["" : 17]>
Twice (i) => (o) { o = Add(i, i) }'
join 0 append net rich --set 'append.map=y: a'
contains out.onnxtxt 'u = mine.Op<level=2>(y)'
lacks out.onnxtxt 'Twice'
expect 0 "$GRAFT" run out.onnxtxt -o again.onnx

# Whichever opset is older is raised.
model old 11 '(float[m,3] a) => (float[m,1,3] b) { b = Unsqueeze<axes=[1]>(a) }'
model new 18 '(float[m,1,3] a) => (float[m,1,1] b) <int64[1] last = {2}> { b = ReduceMax(a, last) }'
join 0 append net old
contains out.onnxtxt '"" : 17'
lacks out.onnxtxt 'Unsqueeze<'
join 0 append old new
contains out.onnxtxt '"" : 18'
lacks out.onnxtxt 'Unsqueeze<'

# A fixed size may be baked into the second model, so the first takes it on.
model fixed 17 '(float[1,3] a) => (float[3] b) <int64[1] flat = {3}> { b = Reshape(a, flat) }'
join 0 append two fixed --set 'append.map=y: a'
contains out.onnxtxt '(float[1,3] x, float[1,3] mask) => (float[1,3] z, float[3] b)'
contains stdout "fixed.onnxtxt takes fixed sizes, which pins 'float[1,3] x', 'float[1,3] mask'"
join 0 prepend fixed net
contains out.onnxtxt '(float[1,3] x) => (float[3] b)'

refused() {
    message=$1
    shift
    join 1 "$@"
    contains stderr "$message"
}
model ints 17 '(int64[m,3] a) => (int64[m,3] b) { b = Neg(a) }'
model wide 17 '(float[m,4] a) => (float[m,4] b) { b = Neg(a) }'
model deep 17 '(float[m,3,1] a) => (float[m,3,1] b) { b = Neg(a) }'
model doubled 17 '(float[m,3] a) => (float[k,3] b) { b = Concat<axis=0>(a, a) }'
refused "'y' of the model is float[n,3], but the input 'a' of ints.onnxtxt is int64[m,3]" append net ints
refused "'b' of wide.onnxtxt is float[m,4], but the input 'x' of the model is float[n,3]" prepend net wide
refused "is float[m,3,1]" append net deep
refused "is float[2*m,3], but the input 'a' of fixed.onnxtxt is float[1,3]" append doubled fixed
refused "the model gives 'y', 'z', and sum.onnxtxt takes 'a', 'b'" append two sum
refused "there is no tensor of the model named 'q'" append net sum --set 'append.map=q: a'
refused "there is no input of sum.onnxtxt named 'q'" append net sum --set 'append.map=y: q'
refused "feeds the input 'a' twice" append two sum --set 'append.map=y: a, z: a'
refused "missing.onnxtxt: No such file" append net missing
echo 'not a model' >broken.onnxtxt
refused "broken.onnxtxt:1:" append net broken
sed 's/"mine" : 1/"mine" : 2/' rich.onnxtxt >later.onnxtxt
refused "mine.Op means something else in opset 1 than in the other model's 2" append net later --set 'append.map=y: a'
model ancient 8 '(float[m,3] a) => (float[m,3] b) { b = Scale<scale=2.0>(a) }'
refused "ancient.onnxtxt cannot be prepared for the join" append net ancient
expect 2 "$GRAFT" run net.onnxtxt -o out.onnx --enable append
contains stderr "the option 'model' must name the file to join"

# A path in a pipeline starts at its folder, and one in a flag does not.
mkdir job
cp sum.onnxtxt job/head.onnxtxt
echo 'passes: [{pass: append, options: {model: head.onnxtxt, map: {y: [a, b]}}}]' >job/join.yaml
expect 0 "$GRAFT" run net.onnxtxt -p job/join.yaml -o out.onnx --set append.model=sum.onnxtxt

# The other model is an input: it is never replaced, the result depends on it, and is no more public than it.
expect 1 "$GRAFT" run net.onnxtxt -p job/join.yaml -o job/head.onnxtxt
contains stderr 'reads it'
cmp sum.onnxtxt job/head.onnxtxt
head -c 12 /dev/zero >weights.bin
model shift 17 '(float[m,3] a) => (float[m,3] b) <float[3] w = ["location": "weights.bin"]> { b = Add(a, w) }'
join 2 append net shift --report weights.bin
[ "$(wc -c <weights.bin)" = 12 ] || fail "the report has replaced the other model's weights"
join 2 append net shift --report shift.onnxtxt
contains shift.onnxtxt 'Add(a, w)'
chmod 600 job/head.onnxtxt
resume() {
    expect 0 "$GRAFT" run net.onnxtxt -p job/join.yaml --out-dir joined --report report.jsonl --resume "$@"
}
resume --depfile joined.d
contains joined.d job/head.onnxtxt
[ "$(stat -c %a joined/net.onnxtxt)" = 600 ] || fail "the result has the mode $(stat -c %a joined/net.onnxtxt)"
sed -i 's/Add/Sub/' job/head.onnxtxt
resume
contains joined/net.onnxtxt 'Sub(y, y)'
