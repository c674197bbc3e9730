#!/bin/sh
# graft check: what it refutes and what it does not, the cases that it prints, and its other outcomes.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

count_passes() {
    grep -c '^- pass:' "$1"
}

# Every wrong rule is refuted, by a case that `graft test` reads and fails.
wrong=$TOP/tests/check/wrong
count=$(count_passes "$wrong/wrong.rules.yaml")
set --
# The round under the sanitizers takes only some, since they find the same faults in each.
if [ "${INSTANCES:-200}" -lt 50 ]; then
    set -- --passes negative-slope,not-less,div-distributes,softmax-opset-11,reshape-minus-one,conv-scale-axis
    count=6
fi
expect 3 "$GRAFT" check --plugin-path "$wrong" --save found "$@"
contains stdout "0 held, $count refuted"
cp stdout first
expect 1 "$GRAFT" test --plugin-path "$wrong" found/*.refutation.case
contains stdout "0 passed, $count failed"
lacks stdout 'nothing was rewritten'

# A case is small, and has the inputs, both results and what the failures share.
case=found/negative-slope.refutation.case
contains $case 'graph (float x) => (float t2) {'
contains $case '# input:  x = float {-1}'
contains $case '# before: t2 = float {'
contains $case '# after:  t2 = float {'
contains $case 'failures: b is or holds a number below 0'
contains found/not-less.refutation.case 'failures: an input holds NaN'
contains found/div-distributes.refutation.case 'failures: is_integer(a)'
contains found/softmax-opset-11.refutation.case 'failures: opset() < 13'
contains found/reshape-minus-one.refutation.case 'failures: x may be empty'

# It passes once the rule has the condition.
mkdir mended
sed 's/^- pass: negative-slope$/&\n  where: b > 0/' "$wrong/wrong.rules.yaml" >mended/wrong.rules.yaml
expect 0 "$GRAFT" test --plugin-path mended $case

# The seed alone decides what is found, whatever runs beside it.
expect 3 "$GRAFT" check --plugin-path "$wrong" --passes negative-slope -j 1 --save again
cmp $case again/negative-slope.refutation.case || fail 'the same seed found another case'
expect 3 "$GRAFT" check --plugin-path "$wrong" --passes negative-slope --seed 2
! grep -qxF "$(head -n 1 stdout)" first || fail 'another seed drew the same instances'

right=$TOP/tests/check/right
expect 0 "$GRAFT" check --plugin-path "$right" -n "${INSTANCES:-200}"
contains stdout "$(count_passes "$right/right.rules.yaml") held, 0 refuted"
expect 0 "$GRAFT" check --plugin-path "$right" --passes not-less-but-for-nan -n 20 --save notes
contains stdout 'note: it differs on NaN'
contains notes/not-less-but-for-nan.extremes.case 'nan'

# No alarm where an unused node fails, or where a constant is folded in a branch.
mkdir calm
cat >calm/calm.rules.yaml <<'END'
- {pass: outline, match: 'y=Mul(s=Add(a, b):shared, c)', replace: 'y, s = my.AddMul(a, b, c)', as_function: true}
- {pass: fold, match: Sigmoid(x:const), replace: 0.5 * Tanh(0.5 * x) + 0.5}
- {pass: huge, match: 'Mul(r=Range(a, b, d), x)', replace: r / x}
END
cat >calm/calm.case <<'END'
=== an unused node that runs for one size
passes: outline
(float[N] a, float b) => (float[N] s) <float[2] c = {1, 2}> { s = Add(a, b)  y = Mul(s, c) }
--- unchanged

=== a result that underflows
passes: fold
(bool c) => (float y) <float x = {-100}> {
  y = If(c) <then_branch=a () => (t) { t = Sigmoid(x) }, else_branch=b () => (e) { e = Sigmoid(x) }>
}
--- unchanged
END
expect 0 "$GRAFT" check --plugin-path calm --passes outline,fold -n 1
cat >huge.onnxtxt <<'END'
<ir_version: 10, opset_import: ["" : 21]>
g (double x) => (double[?] y) <double a = {0}, double b = {1e11}, double d = {1}> { r = Range(a, b, d)  y = Mul(r, x) }
END
# A result of 1e11 elements is only sampled.
expect 0 timeout 60 "$GRAFT" run huge.onnxtxt -o huge.onnx --plugin-path calm --passes huge --verify
cat stdout stderr >both
contains both 'too large to make sure'

# Rules in a pipeline, with its parameters. Bundled passes that it leaves out are not checked.
cat >own.yaml <<'END'
parameters: {least: 0}
passes:
  - pass: scale-out
    match: Relu(Mul(x, c:const))
    where: is_float(x) and c > ${least}
    replace: Relu(x) * c
  - {pass: dead-code, enabled: false}
  - float16
END
expect 0 "$GRAFT" check -p own.yaml -n 50
contains stdout 'scale-out: held on'
contains stdout 'float16: skipped: it changes the model on purpose'
contains stdout '1 held, 0 refuted, 1 skipped'
expect 3 "$GRAFT" check -p own.yaml --param least=-5 --save own
expect 1 "$GRAFT" test own/scale-out.refutation.case
contains stdout 'the rewrite changes'

# Rules that cannot be shown to hold fail, and so does one that never ends.
mkdir odd
cat >odd/odd.rules.yaml <<'END'
- {pass: never, match: Relu(x), where: rank(x) > 20, replace: x}
- pass: half
  rules:
    - {name: fires, match: Floor(Floor(x)), replace: Floor(x)}
    - {name: idles, match: Relu(x), where: rank(x) > 20, replace: x}
- {pass: unknown, match: my.Op(x), replace: x}
- {pass: disputed, match: 'l=LSTM<clip=c>(x, w, r)', where: c > 0, replace: 'LSTM<clip=2 * c>(x, w, r)', once: true}
- {pass: endless, match: 'Add(a, b)', replace: 'Add(b, a)', promise: exact}
- {pass: spelled-out, match: Softsign(x), replace: x / (Abs(x) + 1)}
END
expect 1 "$GRAFT" check --plugin-path odd --passes never,half,unknown -n 20
contains stdout "never: NOT CHECKED: it never fired, and last declined because 'rank(x) > 20'"
contains stdout "half: NOT CHECKED: the rule 'idles' never fired"
contains stdout 'unknown: NOT CHECKED: it never fired, since no plugin defines my.Op'
contains stdout '0 held, 0 refuted, 3 not checked'
# Runtimes differ on this LSTM, and it proves nothing that a branch with it is not taken.
expect 1 "$GRAFT" check --plugin-path odd --passes disputed -n 50
contains stdout 'no result could be compared'
expect 3 "$GRAFT" check --plugin-path odd --passes endless -n 20
contains stdout 'it never settles'
expect 0 "$GRAFT" check --plugin-path odd --passes spelled-out -n 20
contains stdout 'warning: it loops with simplify, where activation-fuse undoes it'
contains stdout 't1 = Softsign(x)'

# Passes in C: on a vendor's op, in odd surroundings, with a crash, and over the whole graph.
mkdir c
cp "$BUILD/tests/plugins/.libs/refutable.so" c/
expect 0 "$GRAFT" check --plugin-path c --passes zero-bias -n 50
expect 3 "$GRAFT" check --plugin-path c --passes any-bias
contains stdout 'vendor.Bias<amount=1.0>(x)'
expect 1 "$GRAFT" check --plugin-path c --passes opaque -n 20
contains stdout 'no result could be compared: vendor.Opaque has no kernel'
expect 3 "$GRAFT" check --plugin-path c --passes times-default
contains stdout 'float factor = {1}'
expect 3 "$GRAFT" check --plugin-path c --passes crashes,zero-bias -n 50
contains stdout '# it crashes: Terminated'
contains stdout 'graph (float[1,1,1] x)'
contains stdout '1 held, 1 refuted'

expect 1 "$GRAFT" check --plugin-path c --passes any-slopes -n 20
contains stdout 'a whole-graph rule needs text cases to start from'
cat >any-slopes.case <<'END'
=== equal slopes
(float[2] x) => (float[2] y) { a = LeakyRelu<alpha=0.5>(x)  b = LeakyRelu<alpha=0.5>(x)  y = Add(a, b) }
--- expect
{ a = LeakyRelu<alpha=0.5>(x)  y = Add(a, a) }
END
expect 0 "$GRAFT" test --plugin-path c any-slopes.case
expect 3 "$GRAFT" check --plugin-path c --passes any-slopes any-slopes.case
mv any-slopes.case c/
expect 3 "$GRAFT" check --plugin-path c --passes any-slopes --json
contains stdout '"status": "refuted"'
contains stdout '"cases": 1'

# Mistakes
echo '=== unfinished' >c/any-slopes.case
expect 2 "$GRAFT" check --plugin-path c --passes any-slopes
contains stderr 'c/any-slopes.case:1: the case lacks'
expect 2 "$GRAFT" check --passes dead-code missing.case
contains stderr 'missing.case'
expect 2 "$GRAFT" check --passes dead-cod
contains stderr "did you mean 'dead-code'"
echo '{pass: typo, match: Relo(x), replace: x}' >odd/typo.rules.yaml
expect 2 "$GRAFT" check --plugin-path odd/
contains stderr "typo.rules.yaml:1:21: unknown op 'Relo'"
expect 2 "$GRAFT" check -p none
contains stderr 'no pass to check'
expect 2 "$GRAFT" check -n 0
contains stderr '--instances must be 1 or more'
