#!/bin/sh
# Finding plugins, refusing broken ones, and passes from providers.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tests/cli/probes.sh
. "$TOP/tests/cli/probes.sh"

# Each broken plugin gets one line, and the others still work.
mkdir broken faulty
echo text >broken/text.so
head -c 5000 "$BUILT_PLUGINS/probes.so" >broken/short.so
ln -s gone broken/dangling.so
ln -s "$BUILD/.libs/libgraft.so" broken/library.so
ln -s "$BUILT_PLUGINS/next-major.so" "$BUILT_PLUGINS/next-symbol.so" broken/
echo 'not for us' >broken/README
order_is first --passes first --plugin-path broken
contains stderr "broken/text.so: not loaded: it is not a shared library"
contains stderr "broken/short.so: not loaded: the file is cut short"
contains stderr "broken/dangling.so: not loaded: No such file"
contains stderr "broken/library.so: not loaded: it is not a graft plugin"
contains stderr "broken/next-major.so: not loaded: needs a newer graft: it is made for ABI 2"
contains stderr "broken/next-symbol.so: undefined symbol: graft_function_of_the_future"
lines_are 6 stderr

ln -s "$BUILT_PLUGINS/faulty.so" faulty/
order_is faulty --passes faulty --plugin-path faulty # a larger descriptor is fine while its new fields are zero
lines_are 0 stderr
has_fault() {
    expect 2 env FAULT="$1" "$GRAFT" plan --passes faulty --plugin-path faulty
    contains stderr "$2"
}
has_fault newer-minor "faulty/faulty.so: not loaded: needs a newer graft: it is made for ABI 1."
has_fault later-field "needs a newer graft: the descriptor of a pass uses fields"
has_fault no-size "the descriptor of a rule gives its size as 0"
has_fault no-callback "the rule 'idle' has no callback"
has_fault no-name "a pass needs a name"
has_fault no-descriptor "returns no descriptor"
has_fault option-type "the option 'level' has no known type"
has_fault option-default "the default of faulty.level: "

# The first on the path holds a name: the flag, then the pipeline's folders, then the variable.
mkdir -p flag project/own
cp "$BUILT_PLUGINS/faulty.so" flag/
cp "$BUILT_PLUGINS/faulty.so" project/own/
echo '{plugin_path: ./own, passes: [first]}' >project/p.yaml
expect 0 env FAULT=taken-name "$GRAFT" plan -p project/p.yaml --plugin-path flag
contains stderr "project/own/faulty.so: its pass 'first' is hidden by the one in flag/faulty.so"
expect 0 env FAULT=taken-name "$GRAFT" plan -p project/p.yaml --json
contains stderr "probes.so: its pass 'first' is hidden by the one in project/own/faulty.so"
contains stdout '"path": "project/own/faulty.so"'

# In any folder's passes/, a file is named for its pass, and is loaded only for that.
mkdir -p lazy/passes
cp "$BUILT_PLUGINS/faulty.so" lazy/passes/
echo text >lazy/passes/unasked.so
order_is faulty --passes faulty --plugin-path lazy
lines_are 0 stderr
expect 2 "$GRAFT" plan --passes unasked --plugin-path lazy
contains stderr "lazy/passes/unasked.so: not loaded: it is not a shared library"
cp "$BUILT_PLUGINS/faulty.so" lazy/passes/dead-code.so
expect 2 "$GRAFT" plan --passes dead-code --plugin-path lazy
contains stderr "dead-code.so: its pass 'dead-code' is hidden by the one in lazy/passes/dead-code.so"
contains stderr "in this folder it must define the pass 'dead-code' and nothing else"
# So is a rule file. A lazy rule's mistake shows at its first match, and a rule may heed the default target.
mkdir -p ruled/passes
printf '%s\n' 'pass: late' 'lazy: true' 'match: Relu(x)' 'replace: Sigmod(x)' >ruled/passes/late.rules.yaml
printf '%s\n' 'pass: soft' 'heeds_target: true' 'match: Relu(x)' 'replace: Softplus(x)' >ruled/passes/soft.rules.yaml
echo '[' >ruled/passes/unasked.rules.yaml
echo '<ir_version: 8, opset_import: ["" : 17]> g (float[2] x) => (float[2] y) { y = Relu(x) }' >relu.onnxtxt
order_is late --passes late --plugin-path ruled
lines_are 0 stderr
expect 1 "$GRAFT" run relu.onnxtxt -o ruled.onnxtxt --passes late --plugin-path ruled
contains stderr "late.rules.yaml:4:10: unknown op 'Sigmod'"
expect 0 "$GRAFT" run relu.onnxtxt -o ruled.onnxtxt --passes soft --plugin-path ruled
lacks ruled.onnxtxt Softplus
expect 2 "$GRAFT" plan --passes unasked --plugin-path ruled
contains stderr "ruled/passes/unasked.rules.yaml: not loaded"
# On the path itself, that folder is like any other.
order_is dead-code --passes dead-code --plugin-path lazy --plugin-path lazy/passes
contains stderr "lazy/passes/unasked.so: not loaded"

mkdir ops
cp "$BUILD"/.libs/graft-1/onnx-ops.so ops/
order_is "" -p none --plugin-path ops
lines_are 1 stderr "is hidden by the one in the plugin"

# One file found twice is no clash, and the current folder is searched only when it is named.
ln -s "$BUILT_PLUGINS/probes.so" flag/again.so
order_is first --passes first --plugin-path probes --plugin-path flag
lines_are 0 stderr
cp "$BUILT_PLUGINS/faulty.so" .
expect 2 env GRAFT_PLUGIN_PATH=: "$GRAFT" passes faulty
expect 0 "$GRAFT" passes faulty --plugin-path .
expect 2 "$GRAFT" passes --plugin-path gone
contains stderr "--plugin-path: cannot search 'gone'"

# A provider makes passes from entries and from files.
model abs.onnxtxt Abs
mkdir rules
echo '{pass: from-file, swap: Exp(x), with: Tanh}' >rules/good.swap
echo '{pass: wrong, swap: Exp(x), wiht: Tanh}' >rules/wrong.swap
yaml 'passes:\n- from-file\n- {pass: inline, swap: Abs(x), with: Exp, run_before: [from-file]}'
expect 0 "$GRAFT" run abs.onnxtxt -o out.onnxtxt -p p.yaml --plugin-path rules
lines_are 2 out.onnxtxt Tanh
contains stderr "rules/wrong.swap:1:29: unknown key 'wiht'; did you mean 'with'?"
lines_are 1 stderr
refused 'passes: [{pass: first, swap: Abs(x)}]' "the pass 'first' is already defined by"
refused 'passes: [{pass: a, swap: Abs(x)}, {pass: a, swap: Neg(x)}]' "already defined at p.yaml:1:10"
refused 'passes: [{pass: a, swpa: Abs(x)}]' "did you mean 'swap'?"
refused 'passes: [{pass: é, swap: "é($)"}]' "p.yaml:1:29: a stray dollar"
refused 'passes:\r\n- pass: a\r\n  swap: |\r\n    Abs(\r\n      $)' "p.yaml:5:7: a stray dollar"

# Of the files in Python, only a plugin is reported, however the others end.
mkdir python
printf 'import graft\n@graft.rule("Abs(x)")' >python/plugin.py
printf '%s' "'''@graft.rule''" >python/open-string.py
printf '"%s' "\\" >python/open-escape.py
printf '# @graft.rule\n%s' "\\" >python/open-line.py
: >python/empty.py
expect 0 "$GRAFT" plan --plugin-path python
contains stderr "python/plugin.py: a plugin in Python needs graft's Python package"
lines_are 1 stderr
