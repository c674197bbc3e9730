#!/bin/sh
# What decides whether a pass runs, and whether it had to: `when`, `expect` and --exact.
# shellcheck disable=SC2016 # ${name} is the pipeline's, not the shell's
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tests/cli/probes.sh
. "$TOP/tests/cli/probes.sh"

cat >edge-v1.2.onnxtxt <<'EOF'
<ir_version: 10, opset_import: ["" : 17, "my" : 1], metadata_props: ["family" : "vision-s"]>
g (float[2] x, bool c) => (float[2] y) {
    a = Abs(x)
    b = my.F(a)
    y = If(c) <then_branch = t () => (float[2] p) { p = Exp(b) }, else_branch = e () => (float[2] q) { q = Abs(b) }>
}
<domain: "my", opset_import: ["" : 17]>
F (u) => (v) { v = Tanh(u) }
EOF
edge='edge-v1.2.onnxtxt'
model server.onnxtxt Abs
rule='{pass: mine, match: Abs(x), replace: Neg(x), promise: changes-model}'

# runs CONDITION REASON FLAG..., skips CONDITION REASON FLAG...: the plan and the run agree.
decides() {
    verdict=$1 op=$2 reason=$4
    yaml "parameters: {mode: fast, level: 2}\nstages:\n- {when: $3, passes: [$rule]}"
    shift 4
    expect 0 "$GRAFT" plan "$edge" -p p.yaml "$@"
    contains stdout "$verdict, since $reason;"
    expect 0 "$GRAFT" run "$edge" -o out.onnxtxt -p p.yaml --json "$@"
    contains stdout "\"reason\": \"$reason\""
    lines_are 2 out.onnxtxt "$op"
}
runs() { decides runs Neg "$@"; }
skips() { decides skipped Abs "$@"; }

runs '{name: edge-*}' "the name is 'edge-v1.2', which matches 'edge-*'"
runs '{name: [a, edge-v1.2]}' "the name is 'edge-v1.2'"
skips '{name: [edge-v1, "*txt"]}' "the name is 'edge-v1.2', not 'edge-v1' or '*txt'"
contains stdout '"skipped": true'
runs '{ops: [Exp, Tanh, my.F]}' "the model has Exp; the model has Tanh; the model has my.F"
skips '{ops: [Exp, Conv]}' "the model has no Conv"
runs '{ops: Conv | Exp}' "the model has Exp"
runs '{ops: ai.onnx.Exp}' "the model has Exp"
runs '{opset: 17}' "the opset is 17"
skips '{opset: {min: 18}}' "the opset is 17, below 18"
skips '{opset: {min: 9, max: 16}}' "the opset is 17, above 16"
runs '{metadata: {family: "vision-?"}}' "the metadata 'family' is 'vision-s', which matches 'vision-?'"
skips '{metadata: {owner: "*"}}' "the metadata 'owner' is missing"
runs '{parameter: {level: 2.0}}' "the parameter 'level' is '2'"
skips '{parameter: {mode: fast}}' "the parameter 'mode' is 'slow', not 'fast'" --param mode=slow
order_is '(mine)' -p p.yaml --param mode=slow
runs '{name: "${mode}-*"}' "the name is 'edge-v1.2', which matches 'edge-*'" --param mode=edge
skips '{name: edge-*, not: {ops: If}}' "the model has If"
runs '[{opset: 9}, {ops: If}]' "the model has If"
expect 0 "$GRAFT" plan -p p.yaml
contains stdout 'when [{"opset": "9"}, {"ops": "If"}]'
expect 1 "$GRAFT" plan absent.onnx -p p.yaml

when='parameters: {n: 1, l: [1]}\nstages:\n- passes: []\n  when: '
refused "${when}{nmae: a}" "p.yaml:4:10: unknown key 'nmae'; did you mean 'name'?"
refused "${when}{name: *-int8}" "a glob that starts with * needs quotes"
refused "${when}edge-*" "p.yaml:4:9: a condition is a map"
refused "${when}" "p.yaml:4:8: a condition is a map"
refused "${when}{not: {}}" "p.yaml:4:15: a condition is a map"
refused "${when}{name: []}" "p.yaml:4:16: 'name' is empty"
refused "${when}{name: a*.onnx}" "p.yaml:4:18: 'name' is matched against the file's name without its suffix"
refused "${when}{name: a/b}" "p.yaml:4:17: 'name' is matched against the file's name without its folder"
refused "${when}{ops: Relu|Cnov}" "p.yaml:4:20: unknown op 'Cnov'; did you mean 'Conv'?"
refused "${when}{opset: '>=13'}" "p.yaml:4:17: 'opset' must be a version such as 17, or a range"
refused "${when}{opset: [13, 17]}" "p.yaml:4:17: 'opset' must be a version"
refused "${when}{opset: {min: 9, max: 8}}" "p.yaml:4:17: 'min' is above 'max'"
refused "${when}{metadata: a}" "p.yaml:4:20: 'metadata' must be a map"
refused "${when}{parameter: {m: 1}}" "p.yaml:4:22: unknown parameter 'm'"
refused "${when}{parameter: {n: one}}" "p.yaml:4:25: the parameter 'n' must be a number"
refused "${when}{parameter: {l: 1}}" "p.yaml:4:22: 'l' is a list"
refused 'when: {name: a}\npasses: []' "p.yaml:1:1: 'when' belongs in an item of 'stages'"
refused 'passes: [{pass: free, when: {name: a}}]' "p.yaml:1:23: 'when' belongs to a stage"

# An include passes its condition on. A pass that joins takes none.
printf 'stages: [{passes: [free]}, {when: {opset: 21}, passes: [second]}]\n' >inner.yaml
yaml 'stages: [{include: inner.yaml, when: {name: edge-*}}]'
order_is 'free (second)' -p p.yaml "$edge"
order_is '(free) (second) third' -p p.yaml server.onnxtxt --enable third
order_is '(free) first (second)' -p p.yaml server.onnxtxt --enable first
yaml 'stages: [{when: {name: edge-*}, passes: [second]}, {when: {name: server}, passes: [second]}]'
order_is 'first second (second)' -p p.yaml "$edge" --enable first
yaml 'stages: [{include: kept.yaml, when: {name: edge-*}}]'
printf 'keep: a\npasses: [%s]\n' "$rule" >kept.yaml
expect 0 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml
contains stdout "Skipped 'stage-1', since the name is 'server', not 'edge-*'."
expect 0 "$GRAFT" run "$edge" -o out.onnxtxt -p p.yaml
lines_are 1 out.onnxtxt Abs

# Order and requirements hold for the stages that a model takes.
yaml 'stages: [{when: {name: edge-*}, passes: [second]}, {passes: [first]}]'
expect 2 "$GRAFT" plan -p p.yaml
yaml 'stages: [{when: {name: edge-*}, passes: [second]}, {when: {ops: Abs}, passes: [first]}]'
expect 0 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml
expect 1 "$GRAFT" run "$edge" -o out.onnxtxt -p p.yaml
contains stderr "the stages go against the order of passes"
expect 0 "$GRAFT" plan server.onnxtxt -p p.yaml
expect 1 "$GRAFT" plan "$edge" -p p.yaml
contains stderr "$edge: "
contains stderr "the stages go against the order of passes"
expect 1 "$GRAFT" plan server.onnxtxt --keep absent
contains stderr "cannot keep 'absent'"
needy='{pass: wanting, match: Floor(x), replace: x, promise: exact, requires: free}'
yaml "stages: [{when: {name: edge-*}, passes: [free]}, {passes: [$needy]}]"
order_is '(free) free wanting' -p p.yaml server.onnxtxt

# --compare repeats only the edits that this model had.
yaml 'stages:\n- {when: {name: server}, passes: [{pass: rename, options: {names: {y: z}}}]}
- {when: {name: edge-*}, passes: [{pass: rename, options: {names: {c: d}}}]}'
expect 0 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml --compare

# In place, a pass of a skipped stage is not applied a second time, and so is no obstacle.
mkdir zoo
cp server.onnxtxt zoo
yaml "parameters: {level: 1}\nstages: [{when: {parameter: {level: [1, 2]}}, passes: [$rule]}]"
expect 0 "$GRAFT" run zoo --out-dir zoo -p p.yaml --resume
expect 1 "$GRAFT" run zoo --out-dir zoo -p p.yaml --resume --param level=2
contains stderr "has already applied mine"
expect 0 "$GRAFT" run zoo --out-dir zoo -p p.yaml --resume --param level=3

# expect
picky='{pass: picky, match: Abs(x), where: rank(x) == 3, replace: x, expect: rewrites}'
yaml "passes: [$picky]"
expect 1 "$GRAFT" run server.onnxtxt -o new.onnxtxt -p p.yaml --json
contains stderr "pass 'picky' never fired, though p.yaml:1:72 expects rewrites: at Abs 't' and 1 more, "
contains stderr "rank(x) == 3"
contains stdout '"unmet": ["picky"]'
[ ! -e new.onnxtxt ] || fail "a model that failed was written"
expect 0 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml --disable picky
expect 0 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml --stop-after-rewrite 0
expect 1 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml --exact
contains stderr "--exact leaves it out, since it promises 'rounding'"
yaml "passes: [$picky, $rule]"
expect 1 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml
contains stderr "which another pass then rewrote"
yaml "passes: [$rule, $picky]"
expect 1 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml
contains stderr "the model had no op that it starts from"
yaml "stages: [{when: {name: edge-*}, passes: [$picky]}]"
expect 0 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml
late='{pass: later, match: Neg(x), replace: x, promise: changes-model, expect: rewrites}'
yaml "repeat: true\npasses: [$late, $rule]"
expect 0 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml
yaml "stages: [{passes: [$late, $rule]}, {passes: [later]}]"
expect 0 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml
yaml 'extends: simplify\npasses: [{pass: gelu-fuse, expect: rewrites}]'
expect 1 "$GRAFT" run server.onnxtxt -o out.onnxtxt -p p.yaml
refused 'passes: [{pass: free, expect: rewrite}]' "p.yaml:1:31: 'expect' must be 'rewrites', not 'rewrite'"
refused 'passes: [{pass: p, match: Abs(x), replace: x, expect: yes}]' "p.yaml:1:55: 'expect' must be 'rewrites'"

# --exact
order_is 'dead-code (gelu-fuse)' --passes dead-code,gelu-fuse --exact
contains stdout "left out by --exact, since it promises 'rounding'"
order_is 'dead-code gelu-fuse' --passes dead-code --exact --enable gelu-fuse
order_is 'input-shapes dead-code' --passes dead-code --exact --input-shape x:2
yaml "passes: [$needy, $rule]"
order_is 'mine (free) (wanting)' -p p.yaml --exact
contains stdout "runs in spite of --exact, since it changes the model on purpose"
order_is 'mine free wanting' -p p.yaml --exact --enable wanting
yaml 'passes: [{pass: mine, match: Abs(x), replace: Neg(x), promise: changes-model, requires: free}]'
order_is 'free mine' -p p.yaml --exact
order_is '(attention-fuse)' --passes attention-fuse --set attention-fuse.ignore-masked-rows=true --exact
order_is '(softmax-temperature)' --passes softmax-temperature --exact
order_is 'softmax-temperature' --passes softmax-temperature --set softmax-temperature.temperature=2 --exact
yaml 'stages: [{passes: [{pass: rename, options: {names: {y: renamed}}}]}, {passes: [float16]}]'
expect 0 "$GRAFT" run server.onnxtxt --out-dir out -p p.yaml --resume
contains out/server.onnxtxt Cast
expect 0 "$GRAFT" run server.onnxtxt --out-dir out -p p.yaml --resume --exact
contains stderr "--exact leaves out float16, since it changes rounding"
contains out/server.onnxtxt renamed
lacks out/server.onnxtxt Cast
expect 0 "$GRAFT" run server.onnxtxt -o out.onnxtxt --passes opset --set opset.version=13 --exact
contains stderr "--exact leaves out opset"

# --explain groups equal reasons, and leaves out the nodes that are gone.
yaml 'passes: [{pass: picky, match: Abs(Neg(x)), replace: Abs(x)}]'
expect 0 "$GRAFT" run "$edge" -o out.onnxtxt -p p.yaml --explain picky
lines_are 2 stderr picky/picky
printf '<ir_version: 10, opset_import: ["" : 21]> g (float[2] x) => (float[2] y) { %s }\n' \
    'a = Abs(x) b = Abs(a) n = Neg(b) y = Abs(n)' >mixed.onnxtxt
yaml 'passes: [{pass: picky, match: Abs(Neg(x)), where: rank(x) == 3, replace: x}]'
expect 0 "$GRAFT" run mixed.onnxtxt -o out.onnxtxt -p p.yaml --explain picky
head -n 1 stderr >nearest
contains nearest "rank(x) == 3"
model twice.onnxtxt Neg
yaml 'passes: [{pass: picky, match: "Neg(x:const)", replace: x}]'
expect 0 "$GRAFT" run twice.onnxtxt -o out.onnxtxt -p p.yaml --explain picky
lines_are 1 stderr picky/picky
contains stderr "(likewise Neg 'y')"
yaml 'passes: [{pass: pair, match: Neg(Neg(x)), replace: Abs(x)}]'
expect 0 "$GRAFT" run twice.onnxtxt -o out.onnxtxt -p p.yaml --explain pair
lacks stderr pair/pair
