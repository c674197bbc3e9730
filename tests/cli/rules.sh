#!/bin/sh
# Rules in YAML: their text cases, where they can be written, and how they are ordered and explained.
. "$(dirname "$0")/common.sh"

"$GRAFT" test --plugin-path "$TOP/tests/rules" "$TOP"/tests/rules/*.case
"$GRAFT" test --plugin-path "$TOP/examples" "$TOP/examples/fusions.case"

cat >in.onnxtxt <<'END'
<ir_version: 10, opset_import: ["" : 21]>
g (float[2] x) => (float[2] y) { s = Sigmoid(x) m = Mul(x, s) y = LeakyRelu<alpha=0.001>(m) }
END

# In a pipeline
cat >p.yaml <<'END'
passes:
  - dead-code
  - pass: second
    match: HardSwish(x)
    replace: x * HardSigmoid<alpha=1 / 6>(x)
    run_after: [first]
    run_before: dead-code
  - {pass: first, match: "Mul(x, Sigmoid(x))", replace: HardSwish(x), promise: changes-model}
  - {pass: leaky, match: LeakyRelu(x), replace: Relu(x), promise: changes-model}
  - {pass: idle, match: LeakyRelu<...>(x), replace: x, enabled: false}
END
expect 0 "$GRAFT" plan -p p.yaml
[ "$(cut -d' ' -f1 stdout | grep -E '^(first|second|dead-code)$' | paste -sd' ' -)" = "first second dead-code" ] ||
    fail "wrong order: $(cat stdout)"
expect 0 "$GRAFT" run in.onnxtxt -o out.onnxtxt -p p.yaml --verify --explain leaky
contains out.onnxtxt HardSigmoid
contains out.onnxtxt LeakyRelu
contains stderr "'alpha' of LeakyRelu 'y' is not at its default, and the pattern does not mention it"

# On the plugin path, however it was saved
mkdir plugins
cat >clean <<'END'
# Écrit à la main
pass: my-relu
summary: Pente négligée
promise: changes-model
requires: dead-code
run_before: [no-such-pass]
match: >
  LeakyRelu<alpha=pente_é>(
    x)
where:
  - pente_é == 1e-3
replace: Relu(x)
END
tab=$(printf '\t')
for edit in '' 's/$/\r/' '1s/^/\xef\xbb\xbf/' "s/: /:$tab/; s/ == /$tab==$tab/; s/x)\$/x)$tab/"; do
    sed "$edit" clean >plugins/mine.rules.yaml
    expect 0 "$GRAFT" run in.onnxtxt -o out.onnxtxt --plugin-path plugins --passes my-relu
    contains out.onnxtxt "y = Relu"
    sed "$edit" clean | sed 's/1e-3/alpha/' >plugins/mine.rules.yaml
    expect 2 "$GRAFT" run in.onnxtxt -o out.onnxtxt --plugin-path plugins --passes my-relu
    contains stderr "plugins/mine.rules.yaml:11:16: 'alpha' is not bound"
done
cp clean plugins/mine.rules.yaml
expect 0 "$GRAFT" passes my-relu --plugin-path plugins
contains stdout "Pente négligée"
contains stdout changes-model
expect 0 "$GRAFT" plan --plugin-path plugins --passes my-relu
[ "$(cut -d' ' -f1 stdout | paste -sd' ' -)" = "dead-code my-relu" ] || fail "requires is ignored: $(cat stdout)"

# A function outlives the rest of simplify, and a later run that is told to keep its domain.
cat >p.yaml <<'END'
extends: simplify
passes:
  - {pass: silu, match: "Mul(x, Sigmoid(x))", replace: acme.Silu(x), as_function: true, run_before: inline-functions}
END
expect 0 "$GRAFT" run in.onnxtxt -o fused.onnx -p p.yaml --verify
grep -qE '^ *silu +1 +0 +0' stdout || fail "the call was not verified: $(cat stdout)"
# The function survives later runs, through both formats and with its notes stripped.
expect 0 "$GRAFT" run fused.onnx -o second.onnxtxt
expect 0 "$GRAFT" run second.onnxtxt -o third.onnx --enable strip-metadata
expect 0 "$GRAFT" run third.onnx -o out.onnxtxt
contains out.onnxtxt "m = acme.Silu"
expect 0 "$GRAFT" run third.onnx -o out.onnxtxt --set inline-functions.keep-outlined=false
! grep -q acme.Silu out.onnxtxt || fail "the function was not inlined"
expect 0 "$GRAFT" run third.onnx -o out.xml
