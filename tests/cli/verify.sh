#!/bin/sh
# Wrong rules, by kind of fault. --verify must catch each, blame it, and save a model on which it is caught again.
. "$(dirname "$0")/common.sh"

mkdir plugins
echo '{pass: sound, match: Neg(Neg(x)), replace: x, run_before: suspect}' >plugins/bystander.rules.yaml
opset=21 promise=rounding

# try STATUS MATCH WHERE REPLACE SIGNATURE NODES. The model also holds work for a sound rule, in the same pass and in
# another.
try() {
    cat >plugins/tempting.rules.yaml <<END
pass: suspect
promise: $promise
rules:
  - name: innocent
    match: Abs(Abs(x))
    replace: Abs(x)
  - name: guilty
    match: $2
    where: $3
    replace: $4
END
    signature=$(echo "$5" | sed 's/) => (/, float[2] aside) => (float[2] aside4, /')
    cat >in.onnxtxt <<END
<ir_version: 10, opset_import: ["" : $opset, "my" : 1]>
g $signature { aside1 = Neg(aside) aside2 = Neg(aside1) aside3 = Abs(aside2) aside4 = Abs(aside3) $6 }
END
    rm -f out.*
    expect "$1" "$GRAFT" run in.onnxtxt -o out.onnx --plugin-path plugins --passes sound,suspect --verify
}

# caught NODE MATCH WHERE REPLACE SIGNATURE NODES
caught() {
    blame="plugin 'tempting', pass 'suspect', rule 'guilty', at $1: the rewrite changes"
    shift
    try 3 "$@"
    contains stderr "$blame"
    contains stderr "(reproducer: out.onnx.reproducer)"
    [ ! -e out.onnx ] || fail "$1: a model was written"
    lacks out.onnx.reproducer aside
    expect 3 "$GRAFT" run out.onnx.reproducer -o again.onnx --plugin-path plugins --passes suspect --verify
    contains stderr "$blame"
}

vector='(float[16] x) => (float[16] y)'
matrices='(float[3,3] a, float[3,3] b, float[3] c) => (float[3,3] y)'
pads='<int64[6] pads = {0, 0, 1, 0, 0, 1}>'

# Blind to an attribute
caught "Gemm 'y'" 'Gemm<...>(a, b)' '' 'MatMul(a, b)' "$matrices" 'y = Gemm<transB=1>(a, b)'
caught "Conv 'y'" 'Conv(Pad<...>(x), w)' '' 'Conv<pads=[1, 1]>(x, w)' \
    "(float[1,2,500] x, float[64,2,3] w) => (float[1,64,500] y) $pads" 'p = Pad<mode="reflect">(x, pads) y = Conv(p, w)'
caught "AveragePool 'y'" 'AveragePool<...>(Pad<pads=p>(x))' '' 'AveragePool<..., pads=[p[2], p[5]]>(x)' \
    "(float[1,1,6] x) => (float[1,1,6] y) $pads" 'p = Pad(x, pads) y = AveragePool<kernel_shape=[3]>(p)'
caught "Gelu 'y'" 'Gelu<approximate="tanh">(x)' '' 'Gelu(x)' "$vector" 'y = Gelu<approximate="tanh">(x)'

# Broadcast and rank
caught "Mul 'y'" 'Mul(Conv(x, w:const), c:const)' 'size(c) == shape(w)[0]' 'Conv(x, w * Reshape(c, [-1, 1, 1]))' \
    '(float[1,1,2] x) => (float[1,2,2] y) <float[2,1,1] w = {1, 2}, float[2] c = {3, 4}>' 't = Conv(x, w) y = Mul(t, c)'
caught "Add 'y'" 'Add(x, c:const)' 'c == 0' x '(float[n] x) => (float[2] y) <float[2] c = {0, 0}>' 'y = Add(x, c)'
caught "Expand 'y'" 'Expand(x, Shape(z))' 'rank(x) == rank(z)' x '(float[n] x, float[m] z) => (float[k] y)' \
    's = Shape(z) y = Expand(x, s)'

# An identity without its precondition
caught "Mul 'y'" 'Mul(Div(x, c), c)' '' x '(int32[16] x) => (int32[16] y) <int32 c = {3}>' 'd = Div(x, c) y = Mul(d, c)'
caught "Cast 'y'" 'Cast<to=t>(Cast<...>(x))' '' 'Cast<to=t>(x)' '(float[16] x) => (bool[16] y)' \
    'i = Cast<to=6>(x) y = Cast<to=9>(i)'
caught "Relu 'y'" 'Relu(Mul(x, c:const))' '' 'Relu(x) * c' "$vector <float c = {-2}>" 'm = Mul(x, c) y = Relu(m)'
caught "Clip 'y'" 'Clip(Clip(x, a, b), c, d)' '' 'Clip(x, Max(a, c), Min(b, d))' \
    "$vector <float a = {0}, float b = {1}, float c = {2}, float d = {3}>" 't = Clip(x, a, b) y = Clip(t, c, d)'
caught "Sqrt 'y'" 'Sqrt(Mul(x, x))' '' x '(float x) => (float y)' 's = Mul(x, x) y = Sqrt(s)'
caught "Mul 'y'" 'Mul(x, c:const)' 'c > 0.999 and c < 1.001' x "$vector <float c = {0.9995}>" 'y = Mul(x, c)'
caught "Clip 'y'" 'Clip(x, 0, _)' '' 'Relu(x)' '(float[2] x) => (float[2] y) <float lo = {0}, float hi = {100}>' \
    'y = Clip(x, lo, hi)'
promise=exact
caught "Div 'y'" 'Div(x, c:const)' '' 'x * (1 / c)' "$vector <float c = {3}>" 'y = Div(x, c)'
promise=rounding

# Special values, in a single element and in tensors that are too large for many rounds
for shape in 1 16 2,128,20,20; do
    sized="(float[$shape] x) => (float[$shape] y)"
    caught "Softplus 'y'" 'Softplus(x)' '' 'Log(Exp(x) + 1)' "$sized" 'y = Softplus(x)'
    caught "Round 'y'" 'Round(x)' '' 'Floor(x + 0.5)' "$sized" 'y = Round(x)'
    caught "Sign 'y'" 'Sign(x)' '' 'x / Abs(x)' "$sized" 'y = Sign(x)'
    caught "Neg 'y'" 'Neg(x)' "shape(x) == [$shape]" '-1 * Sign(x) * Sqrt(x * x)' "$sized" 'y = Neg(x)'
    promise=exact
    caught "Where 'y'" 'Where(IsNaN(x), 0, x)' '' x "$sized <float z = {0}>" 'n = IsNaN(x) y = Where(n, z, x)'
    caught "Cast 'y'" 'Cast<to=int64>(Cast<to=int32>(x))' '' x "(int64[$shape] x) => (int64[$shape] y)" \
        'n = Cast<to=6>(x) y = Cast<to=7>(n)'
    promise=rounding
done
caught "Mul 'y'" 'Mul(x, k:const)' 'not k >= 0' 'x * Relu(k)' '(float[9,2] x) => (float[9,2] y) <float[2] k = {1e3, -1e-6}>' \
    'y = Mul(x, k)'
caught "Where 'y'" 'Where(c, low:const, x)' '' 'x + Cast<to=float>(c) * low' \
    '(float[99] x, bool[99] c) => (float[99] y) <float low = {-inf}>' 'y = Where(c, low, x)'

# Sizes 0 and 1, and a size past a bound
caught "Flatten 'y'" 'Flatten<axis=2>(x)' '' 'Reshape(x, Concat<axis=0>([-1], Shape<start=2>(x)))' \
    '(float[2,3,n] x) => (float[j,k] y)' 'y = Flatten<axis=2>(x)'
caught "Squeeze 'y'" 'Squeeze(x)' '' x '(float[n,m] x) => (y)' 'y = Squeeze(x)'
caught "Slice 'y'" 'Slice(x, ...)' '' x '(float[n,768] x) => (float[k,768] y) <int64[1] s = {0}, int64[1] e = {512}>' \
    'y = Slice(x, s, e)'

# A shared value
caught "Mul 'y'" 'y=Mul(m=MatMul(x, w:const):shared, c:const)' 'scaled = MatMul(x, w * c)' '[m = scaled, y = scaled]' \
    '(float[3,2] x) => (float[3,1] y, float[3,1] m) <float[2,1] w = {1, 2}, float c = {3}>' 'm = MatMul(x, w) y = Mul(m, c)'

# The interface: a default is no constant
caught "Mul 'y'" 'Mul(x, gain)' 'rank(gain) == 0' x '(float[16] x, float gain = {1}) => (float[16] y)' 'y = Mul(x, gain)'

# Scope: a body reads an outer value
caught "Sub 'u'" 'Sub(Add(a, b), c)' '' a '(float[4] x, float[4] z, bool b) => (float[4] y)' \
    'r = Relu(z) y = If(b) <then_branch = t () => (float[4] u) { s = Add(x, z) u = Sub(s, r) },
                            else_branch = e () => (float[4] v) { v = Sin(x) }>'

# Shape reasoning
caught "Reshape 'y'" 'Reshape(x, Gather(Shape(x), _))' '' x \
    '(float[n,m] x) => (float[j,k] y) <int64[2] order = {1, 0}>' 's = Shape(x) t = Gather(s, order) y = Reshape(x, t)'
caught "Reshape 'y'" 'Reshape(Reshape(x, _), s:const)' '' 'Reshape(x, s)' \
    '(float[n,6] x) => (float[j,k] y) <int64[2] a = {2, -1}, int64[2] b = {0, -1}>' 't = Reshape(x, a) y = Reshape(t, b)'
caught "Slice 'y'" 'y=Slice(x, ...)' 'shape(y) == shape(x)' x \
    "$vector <int64[1] last = {-1}, int64[1] end = {-99}, int64[1] axis = {0}>" 'y = Slice(x, last, end, axis, last)'

# Optional inputs
caught "Gemm 'y'" 'Gemm(a, b, _?)' '' 'MatMul(a, b)' "$matrices" 'y = Gemm(a, b, c)'
caught "Clip 'y'" 'Clip(Relu(x), lo?, hi?)' '' 'Clip(x, lo, hi)' "$vector <float hi = {6}>" 'r = Relu(x) y = Clip(r, "", hi)'

# The opset: before 13, Softmax spans all axes from `axis` on
opset=11
caught "Softmax 'y'" 'Softmax<axis=a>(x)' 'e = Exp(x)' 'e / ReduceSum<axes=[a]>(e)' \
    '(float[2,3,4] x) => (float[2,3,4] y)' 'y = Softmax<axis=1>(x)'
opset=21

# Rewiring
caught "Concat 'y'" 'Concat<axis=0>(a, Concat<axis=0>(inner...), d)' '' 'Concat<axis=0>(a, d, inner...)' \
    '(float[2] a, float[2] b, float[2] d) => (float[8] y)' 'i = Concat<axis=0>(b, b) y = Concat<axis=0>(a, i, d)'
caught "Split 'y'" 's=Split<...>(Concat<axis=0>(a, b))' '' '["s[0] = b", "s[1] = a"]' \
    '(float[2] a, float[2] b) => (float[2] y, float[2] z)' 'c = Concat<axis=0>(a, b) y, z = Split<num_outputs=2>(c)'

# Quantization
promise=requantizes
caught "DequantizeLinear 'y'" 'DequantizeLinear(QuantizeLinear(x, s, z), s, z)' '' x \
    "$vector <float s = {0.05}, int8 z = {0}>" 'q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z)'
caught "QuantizeLinear 'y'" 'QuantizeLinear(Mul(x, c:const), s, z)' '' 'QuantizeLinear(x, s / Abs(c), z)' \
    '(float[16] x) => (int8[16] y) <float c = {-2}, float s = {0.05}, int8 z = {0}>' 'm = Mul(x, c) y = QuantizeLinear(m, s, z)'
promise=rounding

# Size, and unknown ops around the region, are no obstacle.
caught "Sqrt 'r'" 'Sqrt(Mul(x, x))' '' x '(float[64,3,224,224] x) => (float[1] y) <float[64,3,224,224] u>' \
    'u = my.Unknown(x) s = Mul(u, u) r = Sqrt(s) y = my.Unknown(r)'

# One wrong weight or channel in a large layer, wherever it lies. A dilated window has taps that short axes never meet.
# wrong_layer STATUS INPUT WEIGHTS ATTRIBUTES INDEX FACTOR
wrong_layer() {
    cat >layer.yaml <<END
passes:
  - pass: suspect
    match: Neg(c=Conv<...>(x, w:const))
    where: flat = ScatterElements<reduction="mul">(Reshape(-w, [-1]), [$5], like([$6], w))
    replace: Conv<c...>(x, Reshape(flat, shape(w)))
END
    weights=$(echo "$3" |
        awk -F, '{ for (i = 1; i <= $1 * $2 * $3 * $4; i++) printf "%s%.2f", (i > 1 ? "," : ""), 2 + sin(i * i) }')
    cat >layer.onnxtxt <<END
<ir_version: 10, opset_import: ["" : 21]>
g (float[$2] x) => (float[?,?,?,?] y) <float[$3] w = {$weights}> { t = Conv<$4>(x, w) y = Neg(t) }
END
    expect "$1" "$GRAFT" run layer.onnxtxt -o out.onnx -p layer.yaml --verify
}
wrong_layer 0 n,64,28,28 256,64,1,1 group=1 0 1
grep -qE '^ *suspect +1 +0 +0' stdout || fail "the right rewrite should be verified: $(cat stdout)"
for index in 0 1111 5000 9999 16383; do
    wrong_layer 3 n,64,28,28 256,64,1,1 group=1 $index 1.001
    wrong_layer 3 n,8,7,7 2048,8,1,1 group=1 $index 1.001
done
wrong_layer 3 n,32,7,7 256,32,3,3 'dilations=[5,5], pads=[5,5,5,5]' 9000 1.001

# No alarm for what holds of the values that really arrive, nor for rounding.
try 0 'Abs(x)' 'shape(x) == [16]' x "$vector" 'r = Relu(x) y = Abs(r)'
try 0 'Div(x, c:const)' '' 'x * (1 / c)' "$vector <float c = {3}>" 'y = Div(x, c)'
grep -qE '^ *suspect +2 +0 +0' stdout || fail "both rewrites should be counted as verified: $(cat stdout)"

# What cannot be verified is counted, with the reason.
try 0 'Relu(x)' '' 'my.Relu(x)' "$vector" 'y = Relu(x)'
contains stdout "my.Relu is random or not understood"
try 0 'RandomNormalLike(x)' '' x "$vector" 'y = RandomNormalLike(x)'
contains stdout "RandomNormalLike is random or not understood"
promise=changes-model
try 0 'Relu(x)' '' x "$vector" 'y = Relu(x)'
contains stdout "the pass changes the model on purpose"

# A difference that shows on shorter axes, and cannot be tried at full size, is neither an alarm nor verified.
promise=rounding
try 0 'Softplus(x)' '' 'Log(Exp(x) + 1)' '(float[2,2,20000,20000] x) => (float[2,2,20000,20000] y)' 'y = Softplus(x)'
contains stdout "the results seem to differ, but are too large to make sure"

# A right replacement that passes the limit on memory is not verified, and no failure.
cat >vast.yaml <<'END'
passes:
  - pass: vast
    match: Neg(x)
    replace: ReduceMax<axes=[0], keepdims=0>(Expand(x * -1, [100000000, 2]))
END
echo '<ir_version: 8, opset_import: ["" : 18]> g (float[2] x) => (float[2] y) { y = Neg(x) }' >vast.onnxtxt
expect 0 "$GRAFT" run vast.onnxtxt -o vast.onnx -p vast.yaml --verify
contains stdout "the replacement is too large to run"
