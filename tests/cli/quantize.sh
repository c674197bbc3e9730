#!/bin/sh
# Every quantizing pipeline with samples, on graft's own kernels. tests/oracle/test_quantizers.py checks the numbers.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

# numbers COUNT PHASE: every seventh is ten times as large.
numbers() {
    awk -v n="$1" -v p="$2" 'BEGIN { for (i = 0; i < n; i++) printf "%s%.3f", i ? "," : "", sin(i * i + p) / (i % 7 ? 10 : 1) }'
}
header='<ir_version: 8, opset_import: ["" : 18]>'

mkdir data
for i in 1 2 3; do
    echo "$header sample () => (float[1,2,14,14] x) <float[1,2,14,14] c = {$(numbers 392 $i)}> { x = Identity(c) }" >x.onnxtxt
    expect 0 "$GRAFT" eval x.onnxtxt --out-dir "x$i" --format npz
    mv "x$i/outputs.npz" "data/$i.npz"
done
# Its input has the name that `graft eval` gives an array.
cat >model.onnxtxt <<EOF
$header
model (float[1,2,14,14] output_0) => (float[196,35] y)
<float[8,2,1,1] a = {$(numbers 16 4)}, float[64,8,1,1] b = {$(numbers 512 5)}, int64[2] shape = {64, 196},
 float[64,64] v = {$(numbers 4096 6)}, float[35,64] w = {$(numbers 2240 7)}, float[35] bias = {$(numbers 35 8)}> {
  h = Conv(output_0, a)  r = Relu(h)  f = Conv(r, b)  m = Reshape(f, shape)  n = Tanh(m)  t = Transpose(n)  s = Softsign(t)
  p = MatMul(s, v)  q = Relu(p)  y = Gemm<transB=1>(q, w, bias)
}
EOF

quantize() {
    expect "$1" "$GRAFT" run model.onnxtxt -o out.onnx --data data --runtime reference --report report.json -p "$2" \
        --set "error-budget.error=$3"
}

quantize 0 int8 0.25
contains stdout '4 of 4 layers are quantized'
contains stderr 'calibrating: 3/3'
contains report.json '"form": "int8 static"'
quantize 0 int8-dynamic 0.25
contains stdout '2 of 4 layers are quantized'
quantize 0 weights-int4 0.25
contains report.json '"form": "int4 weights, blocks of 32"'
quantize 0 weights-int4 0.008
contains report.json '"form": "int8 weights, blocks of 64"'
contains report.json 'gives an error of'

rm out.onnx
quantize 1 int8 1e-6
contains stderr 'no layer can be quantized within the error budget'
[ ! -e out.onnx ] || fail "a model that misses its budget was written"

echo 'int8-kernels: onnx' >typo.yaml
expect 1 "$GRAFT" run model.onnxtxt -o out.onnx -p weights-int4 --target typo.yaml
contains stderr "int8-kernels is 'onnx', and must be onnxruntime or openvino"

expect 0 "$GRAFT" run model.onnxtxt -o out.onnx -p weights-int4 --exact
contains stderr '--exact leaves out place-quantizers'
