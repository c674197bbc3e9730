#!/bin/sh
# graft diff, and graft draw as far as it needs no Graphviz.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

cat >a.onnxtxt <<'END'
<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
g (float[n,4] x, bool c) => (float[n,4] y, float[n,4] z) <float[4] w = {1,2,3,4}, float[2] spare = {0,0}> {
  i = Identity(x)
  m = Mul(i, w)
  l = LeakyRelu<alpha=0.1>(m)
  s = Sub(l, x)
  f = Softmax(s)
  y = If(c) <then_branch = t () => (float[n,4] p) { p = Abs(f) }, else_branch = e () => (float[n,4] q) { q = Neg(f) }>
  z = local.F(f)
}
<domain: "local", opset_import: ["" : 18]>
F (u) => (v) { v = Elu<alpha=2.0>(u) }
END

# edit SED-SCRIPT TEXT...: the difference that the script makes is reported with each TEXT.
edit() {
    sed "$1" a.onnxtxt >b.onnxtxt
    shift
    expect 3 "$GRAFT" diff a.onnxtxt b.onnxtxt --exit-code
    tr -s ' ' <stdout >squeezed
    for text; do contains squeezed "$text"; done
}

harmless() {
    sed "$1" a.onnxtxt >b.onnxtxt
    ! cmp -s a.onnxtxt b.onnxtxt || fail "$1 changes nothing"
    expect 0 "$GRAFT" diff a.onnxtxt b.onnxtxt --exit-code
    contains stdout "have the same graph and weights"
}

for command in diff draw; do
    expect 0 "$GRAFT" "$command" --help
    contains stdout "Examples:"
done
expect 1 "$GRAFT" diff a.onnxtxt absent.onnx

harmless 's/\bm\b/T/g; s/\bl\b/m/g; s/\bT\b/l/g; s/\bw\b/weight/g'
harmless 's/Softmax/Softmax<axis=-1>/'
harmless 's/float\[4\] w = {1,2,3,4}, //; s/^  i = /  w = Constant<value=float[4] {1,2,3,4}>() i = /'

edit 's/i = Identity(x)//; s/Mul(i/Mul(x/' "1 nodes removed, 0 added, 1 changed, 8 unchanged" "input 0: i -> x"
edit 's/0\.1/0.2/' "0 nodes removed, 0 added, 1 changed" "alpha: 0.1 -> 0.2"
edit 's/0\.1/0.2/; s/\bl\b/L/g; s/\bs\b/S/g; s/\bf\b/G/g' "0 nodes removed, 0 added, 1 changed"
edit 's/Softmax/Softmax<axis=0>/' "axis: -1 -> 0"
edit 's/3,4}/3,4.5}/' "w float[4] 1 of 4 differ, by up to 0.5"
edit 's/Sub(l, x)/Sub(x, l)/' "input 0: l -> x" "input 1: x -> l"
edit 's/Abs/Relu/' "Abs p, in then_branch of If 'y'" "Relu p, in then_branch"
edit 's/Abs(f)/Neg(f)/; s/q = Neg/q = Abs/' "2 nodes removed, 2 added"
edit 's/alpha=2.0/alpha=3.0/' "Elu v, in function local.F alpha: 2 -> 3"
edit 's/\[n,4\] x/[1,4] x/' "input x float[n,4] -> float[1,4]"
edit 's/(float\[n,4\] x, bool c)/(bool c, float[n,4] x)/' "order of inputs x, c -> c, x"
edit 's/^  y = /  Z = /; s/^  z = /  y = /; s/^  Z = /  z = /' "source of y If"
edit 's/: 18/: 19/' "opset ai.onnx 18 -> 19"
edit 's/{0,0}/{0,1}/' "unread weight spare float[2], with other values"
edit 's/bool c)/bool c, float[4] w)/' "default of w (none) -> float[4]"

sed 's/i = Identity(x)//; s/Mul(i/Mul(x/; s/Abs/Relu/' a.onnxtxt >b.onnxtxt
expect 0 "$GRAFT" diff a.onnxtxt b.onnxtxt --json
contains stdout '"removed": [{"op": "Identity", "name": "i", "in": null}'
contains stdout '"changes": [{"what": "input 0", "a": "i", "b": "x"}]'

# Long lists are cut short, and neither depth nor many equal nodes make a command slow.
long() {
    awk -v op="$1" 'BEGIN {
        print "<ir_version: 8, opset_import: [\"\" : 18]> g (float[1] v0) => (float[1] v10000) {"
        for (i = 0; i < 10000; i++) printf "v%d = %s(v%d) %s%d = Abs(v0)\n", i + 1, op, i, op, i
        print "}" }' >"$1.onnxtxt"
}
long Neg
long Relu
expect 0 timeout 60 "$GRAFT" diff Neg.onnxtxt Relu.onnxtxt
contains stdout "10000 nodes removed, 10000 added, 0 changed, 10000 unchanged"
contains stdout "and 9988 more"
expect 0 "$GRAFT" diff Neg.onnxtxt Relu.onnxtxt --all
contains stdout "v10000"
expect 1 timeout 60 "$GRAFT" draw Relu.onnxtxt --against Neg.onnxtxt --full -o long.svg
contains stderr "a part with --around"

# box OP COLOUR
box() {
    grep -F "<b>$1</b>" stdout >found || fail "no box for $1: $(cat stdout)"
    contains found "fillcolor=\"$2\""
}
expect 0 "$GRAFT" draw b.onnxtxt --against a.onnxtxt
box Identity '#ffd7d5'
box Relu '#c9f0d1'
box Mul '#ffe9a8'
box Sub '#f4f5f7'
box y '#dbeafe'
expect 0 "$GRAFT" draw b.onnxtxt --against a.onnxtxt --changes --radius 0
box Mul '#ffe9a8'
lacks stdout LeakyRelu
expect 0 "$GRAFT" draw a.onnxtxt --around l --radius 1
contains stdout "<b>Mul<"
contains stdout "<b>Sub<"
contains stdout "1 more"
lacks stdout Softmax
lacks stdout cluster

expect 0 "$GRAFT" draw a.onnxtxt -o drawn.dot
expect 0 "$GRAFT" run a.onnxtxt -p none -o run.dot
cmp drawn.dot run.dot || fail "run and draw give different drawings"
contains run.dot "function local.F"
for mistake in --around=absent --radius=-1 --changes --output=a.onnxtxt; do
    expect 2 "$GRAFT" draw a.onnxtxt "$mistake"
done
expect 1 "$GRAFT" draw a.onnxtxt -o absent/a.dot
expect 1 env PATH=/nowhere "$GRAFT" draw a.onnxtxt -o a.svg
contains stderr "install graphviz"
[ ! -e a.svg ] || fail "a failed drawing left a file"
