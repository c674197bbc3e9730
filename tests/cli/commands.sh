#!/bin/sh
# The commands on one model: repeated stages, reports and debugging.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tests/cli/probes.sh
. "$TOP/tests/cli/probes.sh"

model abs.onnxtxt Abs
model neg.onnxtxt Neg
model relu.onnxtxt Relu

expect 0 "$GRAFT" --version
contains stdout "plugin ABI 1."
for command in run plan passes info print; do
    expect 0 "$GRAFT" "$command" --help
    contains stdout "Examples:"
    expect 2 "$GRAFT" "$command" --no-such-flag
done
expect 2 "$GRAFT"
expect 2 "$GRAFT" rnu
expect 2 "$GRAFT" run abs.onnxtxt out.onnxtxt
contains stderr "graft run abs.onnxtxt -o out.onnxtxt"
expect 2 "$GRAFT" run abs.onnxtxt neg.onnxtxt -o out.onnxtxt
expect 2 "$GRAFT" run abs.onnxtxt -o out.txt -p none
contains stderr "out.txt: unknown file suffix"
expect 1 "$GRAFT" run absent.onnxtxt -o out.onnxtxt -p none
lines_are 1 stderr
[ ! -e out.onnxtxt ] || fail "a failed run left an output"

expect 0 "$GRAFT" run abs.onnxtxt -o out.onnxtxt --passes abs-to-neg --sync --report report
lines_are 2 out.onnxtxt Neg
grep -Eq '^ +Abs +2 +0$' stdout || fail "no row for Abs: $(cat stdout)"
grep -Eq '^ +abs-to-neg +2 ' stdout || fail "no row for the pass: $(cat stdout)"
contains report '{"version": 1, "status": "ok", "input": "abs.onnxtxt", "output": "out.onnxtxt", "error": null'
contains report "\"before\": {\"nodes\": 2, \"bytes\": $(wc -c <abs.onnxtxt), \"ops\": {\"Abs\": 2}, \"weight_bytes\": 0,"
contains report "\"after\": {\"nodes\": 2, \"bytes\": $(wc -c <out.onnxtxt), \"ops\": {\"Neg\": 2}, \"weight_bytes\": 0,"
contains report '"plugins": {"probes": "7.1"}'

# A repeated stage goes on until nothing changes, and skips a pass that has seen the graph as it is.
ran() {
    contains stdout "\"pass\": \"$1\", \"stage\": \"s\", \"promise\": \"rounding\", \"runs\": $2, \"rewrites\": $3,"
}
yaml '{name: s, passes: [neg-to-relu, abs-to-neg]}'
expect 0 "$GRAFT" run abs.onnxtxt -o out.onnxtxt -p p.yaml --json
ran neg-to-relu 1 0
yaml '{name: s, repeat: true, passes: [neg-to-relu, abs-to-neg]}'
expect 0 "$GRAFT" run abs.onnxtxt -o out.onnxtxt -p p.yaml --json
ran neg-to-relu 2 2
ran abs-to-neg 2 2
yaml '{name: s, repeat: true, passes: [neg-to-abs-once, abs-to-neg]}'
expect 0 "$GRAFT" run neg.onnxtxt -o out.onnxtxt -p p.yaml --json
ran neg-to-abs-once 1 2
ran abs-to-neg 1 2
yaml '{name: s, repeat: true, passes: [neg-to-abs, free, abs-to-neg]}'
expect 1 "$GRAFT" run neg.onnxtxt -o never.onnxtxt -p p.yaml
contains stderr "neg.onnxtxt: stage 's' does not settle"
contains stderr ": neg-to-abs (plugin probes), abs-to-neg (plugin probes)"
[ ! -e never.onnxtxt ] || fail "a failed run left an output"

# The keep mark
expect 0 "$GRAFT" run abs.onnxtxt -o out.onnxtxt --passes abs-to-neg --keep t
lines_are 1 out.onnxtxt Neg
yaml '{keep: [t, y], passes: [abs-to-neg]}'
expect 0 "$GRAFT" run abs.onnxtxt -o out.onnxtxt -p p.yaml
lacks out.onnxtxt Neg
expect 1 "$GRAFT" run abs.onnxtxt -o out.onnxtxt -p none --keep typo
contains stderr "cannot keep 'typo'"

# Debugging
expect 0 "$GRAFT" run relu.onnxtxt -o out.onnxtxt --passes first,second --explain second
lines_are 1 stderr "second/refuse: Relu 't': it is only a probe (likewise Relu 'y')"
expect 2 "$GRAFT" run relu.onnxtxt -o out.onnxtxt --passes first --explain second
contains stderr "add --enable second"
expect 0 "$GRAFT" run abs.onnxtxt -o out.onnxtxt --passes abs-to-neg,neg-to-relu --print-after abs-to-neg
lines_are 2 stderr Neg
for step in "0 Abs 2" "1 Neg 1" "2 Neg 2" "3 Relu 1" "9 Relu 2"; do
    # shellcheck disable=SC2086
    set -- $step
    expect 0 "$GRAFT" run abs.onnxtxt -o out.onnxtxt --passes abs-to-neg,neg-to-relu --stop-after-rewrite "$1"
    lines_are "$3" out.onnxtxt "$2"
done

expect 0 "$GRAFT" passes
grep -Eq '^typed +rounding +Does nothing$' stdout || fail "typed is not listed"
expect 0 "$GRAFT" passes typed
grep -Eq '^ +count +int +default 3 +How many$' stdout || fail "count is not described: $(cat stdout)"
expect 0 "$GRAFT" passes needy --json
contains stdout '"requires": ["second"]'
expect 2 "$GRAFT" passes tpyed
contains stderr "did you mean 'typed'?"

# Large tensors are left out unless asked for.
echo "<ir_version: 10, opset_import: [\"\" : 21]> g () => (int64[99] y) <int64[99] w = {$(seq -s, 99)}> {y = Abs(w)}" \
    >big.onnxtxt
expect 0 "$GRAFT" print big.onnxtxt
lacks stdout 98
expect 0 "$GRAFT" print big.onnxtxt --full
contains stdout 98
! "$GRAFT" print big.onnxtxt >/dev/full 2>stderr || fail "a lost output gave exit 0"
contains stderr "No space left"

# Names stay text: here an escape sequence, and a byte that is not UTF-8.
printf '<ir_version: 10, opset_import: ["" : 21]> g (float[N] "a\033[2J\377") => (float[N] y) {y = Abs("a\033[2J\377")}' \
    >odd.onnxtxt
expect 0 "$GRAFT" info odd.onnxtxt
contains stdout "$(printf 'a\\x1b[2J\357\277\275  float[N]')"
grep -Eq '^ +Abs +1$' stdout || fail "no count of Abs: $(cat stdout)"
expect 0 "$GRAFT" info odd.onnxtxt --json
contains stdout '"name": "a\u001B[2J\uFFFD"'
contains stdout '"opsets": {"": 21}'
