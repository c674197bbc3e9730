#!/bin/sh
# Lists, cases, rules and weights as people save and name them, and the limits on their size.
. "$(dirname "$0")/common.sh"

for name in a b 'c '; do
    echo '<ir_version: 10, opset_import: ["" : 21]> g (float[2] x) => (float[2] y) <float[2] k = {1, 2}> { y = Add(x, k) }' \
        >"$name.onnxtxt"
done
batch() {
    expect "$1" "$GRAFT" run --files-from "$2" --out-dir out -p none
}

printf 'a.onnxtxt\rb.onnxtxt\r\r\n \nc .onnxtxt' >list
batch 0 list
contains stdout "3 of 3 ok"

printf 'a.onnxtxt \n b.onnxtxt\n"a.onnxtxt"\nsub\\a.onnxtxt\nb.onnxtxt\n' >list
batch 1 list
cat stdout stderr >all
contains all "a.onnxtxt : no such file; the path ends with a space"
contains all " b.onnxtxt: no such file; the path starts with a space"
contains all '"a.onnxtxt": no such file; the path is in quotes'
contains all "the path holds a backslash"
contains all "1 of 5 ok"

printf '\377\376a\000' >wide
batch 2 wide
contains stderr "wide: the file is in UTF-16"
expect 2 "$GRAFT" test wide
contains stderr "wide: the file is in UTF-16"
printf '<\000n\000' | tee wide.xml >wide.onnxtxt
for model in wide.xml wide.onnxtxt; do
    expect 1 "$GRAFT" info "$model"
    contains stderr "the file is in UTF-16"
done
printf 'passes:\r\t- dead-code\r' >tab.yaml
expect 2 "$GRAFT" plan -p tab.yaml
contains stderr "not tabs"
# shellcheck disable=SC2016
printf '```yaml\npasses: [dead-code]\n```\n' >fenced.yaml
expect 2 "$GRAFT" plan -p fenced.yaml
contains stderr "is Markdown"

batch 2 /dev/zero
contains stderr "/dev/zero:1: a NUL byte"
expect 2 "$GRAFT" test /dev/zero
contains stderr "/dev/zero:1: a NUL byte"
yes a.onnxtxt | batch 2 -
contains stderr "stdin: more than the 256 MB that a list may take"
yes '# a comment' | expect 2 "$GRAFT" test /dev/stdin
contains stderr "more than the 64 MB that a file of cases may take"
yes '' | head -n 250001 >long.case
expect 2 "$GRAFT" test long.case
contains stderr "more than the 250000 lines"
yes 'keep: some_name' | head -n 2000 >shared.case
expect 2 "$GRAFT" test shared.case
contains stderr "above the first case take more than 16 KB"

# The file's name gives the pass, and --update leaves it as it was saved.
printf '\357\273\277# Saved with CR.\r=== moves\r(float[1,1,1,1] x) => (float[1,1,1,1] y) {\r y = LRN<size=1, bias=2.0>(x) }\r--- expect\r' >lrn-bias.CASE
expect 0 "$GRAFT" test --update lrn-bias.CASE
expect 0 "$GRAFT" test lrn-bias.CASE
contains stdout "1 passed, 0 failed"
contains lrn-bias.CASE "$(printf '\357\273\277# Saved with CR.\r')"
[ "$(wc -l <lrn-bias.CASE)" -eq 0 ] || fail "--update changed the line ends"

# A mistake in each part of a case is reported at its line.
cat >places.case <<'END'
# The header is for all.

<ir_version: ten>
=== header
passes: dead-code
(float x) => (float y) { y = Neg(x) }
--- error: places.case:3:14: expected an integer
=== passes

passes: dead-cod
(float x) => (float y) { y = Neg(x) }
--- error: places.case:10:
=== graph
passes: dead-code
<ir_version: 10, opset_import: ["" : 21]>
(float x) => (float y) {
  y = Neg(z) }
--- error: places.case:17:11: nothing defines 'z'
=== the keep mark counts
passes: dead-code
<ir_version: 10, opset_import: ["" : 21]>
(float x) => (float y) { t = Abs(x)
  y = Neg(x)  # graft.keep
}
--- expect
{ y = Neg(x) }
END
expect 1 "$GRAFT" test places.case
contains stdout "3 passed, 1 failed"
contains stdout "has the keep mark in only one graph"

mkdir plugins
printf 'pass: mine\nmatch: Neg(Neg(x))\nreplace: x\n' >plugins/mine.RULES.YAML
printf 'passes: [mine]\n' >P.YAML
expect 0 "$GRAFT" plan --plugin-path plugins -p P.YAML
contains stdout mine

# OpenVINO looks for NAME.bin alone.
expect 0 "$GRAFT" run a.onnxtxt -p none -o MODEL.XML
mv MODEL.bin MODEL.BIN
expect 0 "$GRAFT" run MODEL.XML -p none -o COPY.XML
cmp MODEL.BIN COPY.bin
expect 1 "$GRAFT" run MODEL.XML -p none -o MODEL.xml
[ ! -e MODEL.bin ] || fail "new weights hide those of the input"
