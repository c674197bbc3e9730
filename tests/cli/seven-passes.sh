#!/bin/sh
# Seven plugins that know nothing of each other but their declared order work together on one model.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

model=$TOP/examples/quantized-block.onnxtxt
pipeline=$TOP/examples/quantized-block.yaml
lowerings="image-scaler instance-norm lrn-bias softmax-temperature"

# before A B: the plan in `stdout` has A on an earlier line than B.
before() {
    awk -v a="$1" -v b="$2" '{ for (i = 1; i <= 2; i++) if (!($i in line)) line[$i] = NR }
        END { exit !(a in line && b in line && line[a] < line[b]) }' stdout || fail "$1 is not before $2: $(cat stdout)"
}

expect 0 "$GRAFT" plan -p "$pipeline"
for pass in $lowerings; do
    before "$pass" lpt-add
done
before lpt-add constant-folding-dequantize
before constant-folding-dequantize mul-quantize-fuse

# The order holds when the passes between are absent.
for pass in $lowerings; do
    expect 0 "$GRAFT" plan --passes "mul-quantize-fuse,$pass"
    before "$pass" mul-quantize-fuse
done

# Each pass has a part in the result.
expect 0 "$GRAFT" run "$model" -p "$pipeline" -o all.onnxtxt
for pass in $lowerings lpt-add constant-folding-dequantize mul-quantize-fuse; do
    expect 0 "$GRAFT" run "$model" -p "$pipeline" --disable "$pass" -o without.onnxtxt
    ! cmp -s all.onnxtxt without.onnxtxt || fail "$pass does not fire"
done

# Run first and alone, mul-quantize-fuse misses the Muls that lrn-bias and lpt-add put before a quantizer.
expect 0 "$GRAFT" run "$model" --passes mul-quantize-fuse -o first.onnx
expect 0 "$GRAFT" run first.onnx -p "$pipeline" --disable mul-quantize-fuse -o wrong-order.onnxtxt
[ "$(grep -cw Mul wrong-order.onnxtxt)" = $(($(grep -cw Mul all.onnxtxt) + 2)) ] || fail "no Muls are left behind"

# Without a pass's plugin, only the pipelines that name it stop working.
cp -RL "$(dirname "$GRAFT")/graft-1" "$GRAFT" "$(dirname "$GRAFT")"/libgraft.so* .
echo damaged >graft-1/passes/lrn-bias.so
expect 2 ./graft plan -p lower
contains stderr "passes/lrn-bias.so: not loaded: it is not a shared library"
expect 0 ./graft passes
contains stderr "passes/lrn-bias.so: not loaded"
contains stdout image-scaler
cp graft-1/passes/image-scaler.so graft-1/passes/lrn-bias.so
expect 2 ./graft plan -p lower
contains stderr "must define the pass 'lrn-bias' and nothing else"
mkdir own
cp graft-1/passes/dead-code.so own/
expect 0 ./graft plan --plugin-path own
contains stderr "passes/dead-code.so: its pass 'dead-code' is hidden by the one in own/dead-code.so"
rm graft-1/passes/lrn-bias.so
expect 2 ./graft run "$model" -p lower -o lowered.onnx
contains stderr lrn-bias
[ ! -e lowered.onnx ] || fail "an output was left behind"
for other in none low-precision dequantize; do
    expect 0 ./graft run "$model" -p "$other" -o other.onnx
done
