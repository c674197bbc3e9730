#!/bin/sh
# A network that is rewritten in one commit is verified, and one small fault in it is caught.
. "$(dirname "$0")/common.sh"

mkdir plugins
ln -s "$BUILD/tests/plugins/.libs/whole-graph.so" plugins/

# network BLOCKS: residual blocks of six nodes, with weights of their own.
network() {
    awk -v blocks="$1" '
    function numbers(count, scale,    text) {
        for (text = ""; count--;) {
            seed = (seed * 75 + 74) % 65537
            text = text sprintf("%.4f%s", (seed / 32768 - 1) * scale, count ? "," : "")
        }
        return "{" text "}"
    }
    BEGIN {
        print "<ir_version: 10, opset_import: [\"\" : 21]>"
        printf "g (float[n,6] x0) => (float[n,6] x%d) <float[6] one = {1,1,1,1,1,1}", blocks
        for (i = 0; i < blocks; i++)
            printf ",\nfloat[6,6] w%d = %s, float[6] b%d = %s", i, numbers(36, 0.6), i, numbers(6, 0.2)
        print "> {"
        for (i = 0; i < blocks; i++) {
            printf "n%d = LayerNormalization(x%d, one) p%d = MatMul(n%d, w%d) q%d = Add(p%d, b%d) ", i, i, i, i, i, i, i, i
            printf "s%d = Softmax(q%d) t%d = Mul(s%d, q%d) x%d = Add(x%d, t%d)\n", i, i, i, i, i, i + 1, i, i
        }
        print "}"
    }' >in.onnxtxt
}

# restage STATUS FLAGS...
restage() {
    status=$1
    shift
    expect "$status" "$GRAFT" run in.onnxtxt -o out.onnx --plugin-path plugins --passes restage --verify "$@"
}

for blocks in 2000 50; do
    network $blocks
    restage 0
    grep -qE '^ *restage +1 +0 +0' stdout || fail "$blocks blocks are not verified: $(cat stdout)"
done
for fault in epsilon bias scale axis; do
    restage 3 --set restage.fault=$fault --set restage.at=12
    contains stderr "the rewrite changes 'x50'"
done
