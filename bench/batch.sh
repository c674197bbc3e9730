#!/usr/bin/env bash
# bench/batch.sh [BUILD]
# Times a batch of 2,000 small models on two processes. 20 are broken and 20 crash a plugin, and the report must name
# exactly those. BUILD is a build folder in which `make check` has made the test plugins (default: build).
set -euo pipefail
build=$(realpath "${1:-build}")
graft=$build/.libs/graft
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir plugins in
ln -s "$build/tests/plugins/.libs/probes.so" plugins/

for name in good segfault; do
    cat >"$name.onnxtxt" <<END
<ir_version: 10, opset_import: ["" : 21]>
$name (float[1,2,8,8] x) => (float[1,128] y)
<float[2,2,1,1] w = {1, 2, 3, 4}, float[2] s = {1, 2}, float[2] b = {0, 1}, int64[2] flat = {1, -1}> {
  c = Conv(x, w)
  n = BatchNormalization(c, s, b, b, s)
  i = Identity(n)
  r = Relu(i)
  y = Reshape(r, flat)
}
END
    "$graft" run "$name.onnxtxt" -o "$name.onnx" -p none >/dev/null
done
for i in $(seq 2000); do
    case $((i % 100)) in
    13) head -c $((i / 20 + 50)) good.onnx >"in/broken-$i.onnx" ;;
    57) cp segfault.onnx "in/crash-$i.onnx" ;;
    *) cp good.onnx "in/good-$i.onnx" ;;
    esac
done

status=0
start=$(date +%s%N)
"$graft" run in --out-dir out -j 2 --plugin-path plugins --enable misbehave --report report 2>log || status=$?
end=$(date +%s%N)

names_with() {
    grep -F "\"status\": \"$1\"" report | sed 's/.*"input": "\([^"]*\)".*/\1/' | sort
}
[ "$status" = 1 ] || { echo "exit $status, not 1: $(tail -n 1 log)" >&2 && exit 1; }
diff <(names_with failed) <(find in -name 'broken-*' | sort)
diff <(names_with crashed) <(find in -name 'crash-*' | sort)
diff <(ls out) <(cd in && ls good-*)
echo "The report names exactly the 40 faulty models. $((2000 * 1000000000 / (end - start))) models a second."
