#!/bin/sh
# Each mistake in a pipeline gets its place, its cause and exit 2.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tests/cli/probes.sh
. "$TOP/tests/cli/probes.sh"

refused 'passes:\n  - first\n  - secnod' "p.yaml:3:5: unknown pass 'secnod'; did you mean 'second'?"
refused 'passes: [zzzzzzzzzz]' "no plugin in $PWD/probes, "
refused 'pases: []' "p.yaml:1:1: unknown key 'pases'; did you mean 'passes'?"
refused 'stages: [{passes: [], repaet: true}]' "p.yaml:1:23: unknown key 'repaet'; did you mean 'repeat'?"
refused 'passes: [{pass: first, run-before: [free]}]' "did you mean 'run_before'?"
refused 'passes: [{pass: first, run_after: [fre]}]' "p.yaml:1:36: unknown pass 'fre'; did you mean 'free'?"
refused 'passes: [{pass: first, run_after: first}]' "first cannot run after itself"
refused 'passes: [{first: {a: 1}}]' "p.yaml:1:10: this entry needs 'pass: NAME'"
refused 'passes: first' "p.yaml:1:9: 'passes' must be a list, not 'first'"
refused 'passes: [first, first]' "p.yaml:1:17: first appears twice in one stage"
refused 'passes: []\npasses: []' "p.yaml:2:1: the key 'passes' appears twice"
refused 'passes: []\nstages: []' "'passes' cannot stand beside 'stages'"
refused 'passes: []\nrepeat: often' "p.yaml:2:9: 'repeat' must be true or false, not 'often'"
refused 'extends: none\nrepeat: true' "'repeat' belongs in a stage"
refused 'version: 2\nnew_key: 1' "p.yaml:1:10: 'version'"
refused '# nothing' "the pipeline is empty"
refused '- first' "must be a map"
refused 'stages: [{name: a}]' "a stage needs 'passes' or 'include'"
refused 'stages: [{include: none, repeat: true}]' "takes no other key"
refused 'extends: nome' "p.yaml:1:10: unknown pipeline 'nome' (a file would be './nome'); did you mean 'none'?"
refused 'extends: gone.yaml' "p.yaml:1:10: there is no file gone.yaml"
refused 'stages: [{include: ./p.yaml}]' "./p.yaml would include itself"
refused 'plugin_path: [gone]\npasses: []' "p.yaml:1:15: cannot search 'gone'"
refused 'passes: [bad-pattern]' "p.yaml:1:10: "

# Options
typed='passes:\n- pass: typed\n  options:\n    '
refused "${typed}cuont: 1" "p.yaml:4:5: unknown option 'cuont' of typed; did you mean 'count'?"
refused "${typed}count: 1.5" "p.yaml:4:12: the option 'count' of typed must be a whole number, not '1.5'"
refused "${typed}count: 99999999999999999999" "must be a whole number"
refused "${typed}count:" "must be a whole number, not empty"
refused "${typed}count: -1" "p.yaml:4:12: count cannot be negative"
refused "${typed}scale: 0,7" "must be a number such as 0.5 or 1e-3, not '0,7'"
refused "${typed}scale: nan" "must be a number"
refused "${typed}flag: 2" "must be true or false"
refused "${typed}mode: fats" "cannot be 'fats'; did you mean 'fast'?"
refused "${typed}names: [a, [b]]" "p.yaml:4:16: the option 'names' of typed must be text, not a list"
refused "${typed}shapes: [1]" "must be a map"
refused "${typed}shapes: {x: [1, n]}" "p.yaml:4:21: "

# Order
refused 'passes: [free, first, second, {pass: third, run_before: [first]}]' "is a cycle:"
contains stderr "  first before second (declared by plugin probes)"
contains stderr "  second before third (declared by plugin probes)"
contains stderr "  third before first (declared by p.yaml:1:58)"
lines_are 4 stderr
refused 'stages: [{name: a, passes: [second]}, {name: b, passes: [first]}]' \
    "first before second (declared by plugin probes), but stage 'b' runs after stage 'a'"
refused 'passes: [needy, {pass: second, enabled: false}]' "second cannot be disabled, since needy requires it"
refused 'passes: [orphan]' "orphan requires the pass 'not-installed', which no plugin defines"

# Syntax, encoding and limits
refused 'passes: [first\nname: a' "p.yaml:2:5: did not find expected ',' or ']'"
refused 'passes:\n\t- first' "YAML is indented with spaces, not tabs"
refused 'name:\0302\0240a\npasses: []' "a no-break space"
refused 'passes: []\nname: caf\0351 noir' "p.yaml:2:"
contains stderr "saved as UTF-8"
refused 'passes: []\n---\npasses: []' "p.yaml:3:1: a second YAML document"
refused 'passes: ["a\\0b"]' "NUL"
refused 'passes: &a [*a]' "no anchor '&a' ends before this alias"
refused "passes: $(yes '[' | head -n 5000 | tr -d '\n')" "nested more than 64 levels"
refused "$(head -c 1100000 /dev/zero | tr '\0' '#')" "more than the 1 MB"
laughs='k0: &k0 [a]'
for i in 1 2 3 4 5 6 7 8 9; do
    last="*k$((i - 1))"
    laughs="$laughs\nk$i: &k$i [$last, $last, $last, $last, $last, $last, $last, $last, $last]"
done
refused "$laughs" "aliases expand to more than 16 MB"
refused "stages: [$(yes '{include: none},' | head -n 100 | tr -d '\n')]" "at most 64 files"
refused "stages: [$(yes '{passes: []},' | head -n 300 | tr -d '\n')]" "at most 256 stages"
refused "passes: [$(yes 'free,' | head -n 3000 | tr -d '\n')]" "at most 2048 passes"
echo "{passes: [], name: &a $(head -c 100000 /dev/zero | tr '\0' a), keep: [$(yes '*a,' | head -n 99 | tr -d '\n')]}" >big.yaml
refused 'stages: [{include: big.yaml}, {include: big.yaml}]' "files expand to more than 16 MB"

# The same from flags
usage_error() {
    message=$1
    shift
    expect 2 "$GRAFT" plan "$@"
    contains stderr "$message"
}
usage_error "--passes: unknown pass 'frist'; did you mean 'first'?" --passes frist
usage_error "--disable: unknown pass 'frist'" -p none --disable frist
usage_error "--disable: second cannot be disabled" --passes needy --disable second
usage_error "--set count=1: write it as PASS.OPTION=VALUE" --passes typed --set count=1
usage_error "typed is not in the pipeline; add --enable typed" -p none --set typed.count=1
usage_error "--set typed.count=x: the option 'count' of typed must be" --passes typed --set typed.count=x
usage_error "use --enable" -p none --passes first
usage_error "gone.yaml: No such file" -p gone.yaml
