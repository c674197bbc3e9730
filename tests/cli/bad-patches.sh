#!/bin/sh
# An invalid patch, or rules that never settle, fail the model with the plugin's name.
. "$(dirname "$0")/common.sh"

mkdir plugins
ln -s "$BUILD/tests/plugins/.libs/bad-patches.so" plugins/
cat >plugins/careless.rules.yaml <<'END'
passes:
  - {pass: other-shape, match: Relu(x), replace: "Concat<axis=0>(x, x)"}
  - {pass: other-type, match: Relu(x), replace: Cast<to=int32>(x)}
  - {pass: circle, match: y=Relu(n=Neg(x)), replace: n = Abs(y)}
  - {pass: there, match: Neg(x), replace: Abs(x)}
  - {pass: back, match: Abs(x), replace: Neg(x)}
  - {pass: grows, match: Relu(x), replace: Relu(Relu(x))}
  - pass: there-and-back
    rules:
      - {name: there, match: Neg(x), replace: Abs(x)}
      - {name: idle, match: Sin(x), replace: x}
      - {name: back, match: Abs(x), replace: Neg(x)}
END
cat >in.onnxtxt <<'END'
<ir_version: 10, opset_import: ["" : 21]>
g (float[2] x) => (float[2] y) { a = Neg(x) b = Relu(a) c = Neg(b) y = Relu(c) }
END

# fails PLUGIN PASS TEXT
fails() {
    expect 1 "$GRAFT" run in.onnxtxt -o out.onnx --plugin-path plugins --passes "$2"
    contains stderr "plugin '$1', pass '$2'"
    contains stderr "$3"
    [ ! -e out.onnx ] || fail "$2 left a model"
}

fails bad-patches wrong_type "rule 'wrong_type', at Relu 'b': 'b' is float[2], but its replacement is bool[2]"
fails bad-patches wrong_operands "the new Add is invalid"
fails bad-patches cycle "would make a cycle"
fails bad-patches removed_value "is a stale handle"
fails bad-patches dropped_value "at Relu 'y': the replacement is a stale handle"
fails bad-patches unknown_op "no plugin defines the op 'Rectify'"
fails bad-patches unknown_name "the pattern has no name 'z'"

fails careless other-shape "'b' is float[2], but its replacement is float[4]"
fails careless other-type "'b' is float[2], but its replacement is int32[2]"
fails careless circle "would make a cycle"
fails careless there-and-back "'there', 'back' still fire"
fails careless grows "never settles"

echo 'stages: [{name: s, repeat: true, passes: [there, back]}]' >p.yaml
expect 1 "$GRAFT" run in.onnxtxt -o out.onnx --plugin-path plugins -p p.yaml
contains stderr "there (plugin careless), back (plugin careless)"
[ ! -e out.onnx ] || fail "a stage that does not settle left a model"
