#!/bin/sh
# Which passes run, in what order, and with what options.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tests/cli/probes.sh
. "$TOP/tests/cli/probes.sh"

# Constraints move passes, and ties keep the order written.
order_is "free first second third" --passes third,free,second,first
contains stdout "after first (plugin probes)"
contains stdout "not in this pipeline: before not-installed"
order_is "third first" --passes third,first
order_is "first (second) third" --passes third,second,first --disable second
order_is "second needy" --passes needy
contains stdout "required by needy"
order_is "" -p none
order_is "first second" -p none --enable second --enable first
order_is "free" --passes free --disable first

yaml 'passes: [first, {pass: free, run_before: first}, {pass: typed, enabled: false}]'
order_is "free first (typed)" -p p.yaml
contains stdout "before first (p.yaml:1:42)"
order_is "free first typed" -p p.yaml --enable typed

# A pass joins the last stage that its constraints allow, and takes along what must come before it.
mkdir sub
cat >sub/base.yaml <<END
version: 1
stages:
  - {name: early, passes: [third, {pass: typed, options: {count: 5, flag: yes}}]}
  - {name: late, repeat: true, passes: [abs-to-neg]}
END
order_is "typed first second third abs-to-neg free" -p sub/base.yaml --enable free,first,second
lines_are 2 stdout "late (repeats)"

echo '{extends: ./base.yaml, passes: [second, {pass: typed, options: {count: 6}}, {pass: third, enabled: off}]}' \
    >sub/derived.yaml
order_is "(third) typed abs-to-neg second" -p sub/derived.yaml
expect 0 "$GRAFT" plan -p sub/derived.yaml --json
contains stdout '"promise": "changes-model", "options": {"flag": true, "count": 6, "scale": null'
contains stdout '"names": ["a", "b"]'

# What an included file changes stays within its own stages.
yaml 'stages: [{passes: [typed]}, {include: sub/derived.yaml}, {include: none}, {passes: [free]}]'
order_is "typed (third) typed abs-to-neg second free" -p p.yaml
expect 0 "$GRAFT" plan -p p.yaml --json
contains stdout '"count": 3'

# Across stages, one A ahead of one B is enough.
yaml 'stages: [{passes: [second]}, {passes: [first]}, {passes: [second]}]'
order_is "second first second" -p p.yaml

expect 0 "$GRAFT" plan --passes typed --json --set typed.scale=1e-3 --set 'typed.label=/a.b:0, [c]' \
    --set typed.names=x,y:0 --set 'typed.shapes=in: [1, 3], n: 4' --set typed.mode=fast
contains stdout '"scale": 0.001, "label": "/a.b:0, [c]", "mode": "fast", "names": ["x", "y:0"]'
contains stdout '"shapes": {"in": [1, 3], "n": [4]}'

# As people save files: a BOM, CRLF, accents, UTF-16, no last newline, document marks.
printf 'name: modèle\npasses:\n  - second # après\n  - pass: typed\n    options:\n      label: é\n  - first\n' >clean
plan_of() {
    "$GRAFT" plan -p ./saved --json
}
cp clean saved
plan_of >wanted
contains wanted '"label": "\u00E9"'
{ printf '\357\273\277' && sed 's/$/\r/' clean; } >saved
plan_of | cmp - wanted
iconv -f UTF-8 -t UTF-16 clean >saved
plan_of | cmp - wanted
printf '%s\n---' "$(cat clean)" >saved
plan_of | cmp - wanted
