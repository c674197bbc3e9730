#!/bin/sh
# graft test: what counts as a difference, what does not, and --update.
. "$(dirname "$0")/common.sh"

# lrn-bias moves the bias out, so every case with this input fires.
input='(float[N,1,1,1] x, bool c) => (float[N,1,1,1] y) <float[1] k = {0.1}> {
  d = LRN<size=1, beta=1.0, bias=2.0>(x)  e = Elu(d)  m = Mul(e, k)  s = Sub(m, e)
  y = If(c) <then_branch = t () => (float[N,1,1,1] p) { p = Neg(s) }, else_branch = f () => (float[N,1,1,1] q) { q = Abs(s) }>
}'
right='<float[1] k = {0.1}, float half = {0.5}> {
  l = LRN<size=1, alpha=5e-5, beta=1.0>(x)  d = Mul(l, half)
  e = Elu(d)  m = Mul(e, k)  s = Sub(m, e)
  y = If(c) <then_branch = t () => (p) { p = Neg(s) }, else_branch = f () => (q) { q = Abs(s) }>
}'

# try STATUS EDIT: the right graph, edited by sed, is the expected one.
try() {
    printf 'passes: lrn-bias\n=== sample\n%s\n--- expect\n%s\n' "$input" "$(echo "$right" | sed "$2")" >sample.case
    expect "$1" "$GRAFT" test sample.case
}

differs() {
    try 1 "$1"
    contains stdout "sample.case:2: sample"
    contains stdout "$2"
    contains stdout "0 passed, 1 failed"
}

try 0 ''
contains stdout "1 passed, 0 failed"
try 0 's/\bm\b/renamed/g; s/Elu/Elu<alpha=1.0>/; s/0\.1/0.1000001/'
try 0 's/e = Elu(d)//; s/s = Sub(m, e)/& e = Elu(d)/'
try 0 's/float\[1\] k = {0.1},//; s/m = Mul/k = Constant<value_floats=[0.1]>() &/'

differs 's/Elu/Selu/' 'in place of Selu'
differs 's/Elu/Elu<alpha=0.5>/' "attribute 'alpha'"
differs 's/0\.1/0.1001/' 'not 0.1001'
differs 's/float\[1\] k/float k/' 'another shape'
differs 's/float\[1\] k/double[1] k/' 'should be double'
differs 's/Sub(m, e)/Sub(e, m)/' 'in place of'
differs 's/s = Sub(m, e)/copy = Elu(d) s = Sub(m, copy)/' 'shared in one graph'
differs 's/Abs/Exp/' 'in place of Exp'
differs 's/s = Sub/unread = Exp(x) &/' 'nothing reads'
differs 's/k = {0.1}/&, float unread = {1}/' 'constants that nothing reads'
differs '1s/^/(float[N,1,1,1] x, bool c) => (float[N,1,1,1] z) /; s/y = If/z = If/' 'the interface has'
differs '1s/^/(float[3,1,1,1] x, bool c) => (float[N,1,1,1] y) /' 'the interface has'
differs '1s/^/<ir_version: 10, opset_import: ["" : 20]> /' 'imports'
differs 's/Elu(d)/Elu(nothing)/' "sample.case:10:11: nothing defines 'nothing'"

cat >outcomes.case <<EOF
passes: lrn-bias
<ir_version: 8,
 opset_import: ["" : 18]>

=== kept
keep: d
$input
--- unchanged

=== bad option
set: nonsense=1
$input
--- error: nonsense

=== to fill in
$input
--- expect

# About the last case.
=== no such reason
(float[2] x) => (float[2] y) { y = Elu(x) }
--- unchanged: no such reason

=== does not fire
(float[2] x) => (float[2] y) { y = Elu(x) }
--- expect
{ y = Elu(x) }

=== fires
$input
--- unchanged

=== no error
$input
--- error: anything
EOF
expect 1 "$GRAFT" test outcomes.case
contains stdout "2 passed, 5 failed"
for failure in "graph is empty" "no reason contains" "nothing was rewritten" "was rewritten" "there was no error"; do
    contains stdout "$failure"
done
expect 1 "$GRAFT" test --update outcomes.case
contains outcomes.case "e = Elu(d)"
contains outcomes.case "# About the last case."
{ printf '\357\273\277' && sed 's/$/\r/' outcomes.case; } >windows.case
expect 1 "$GRAFT" test outcomes.case windows.case
contains stdout "6 passed, 8 failed"

printf '=== lost\n() => () {}\n' >bad.case
expect 2 "$GRAFT" test bad.case
contains stderr "bad.case:1: the case lacks"
printf '=== typo\nkep: x\n' >bad.case
expect 2 "$GRAFT" test bad.case
contains stderr "bad.case:2: unknown setting 'kep'"
: >bad.case
expect 2 "$GRAFT" test bad.case
contains stderr "no case"
