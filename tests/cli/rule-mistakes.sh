#!/bin/sh
# Each mistake in a rule is reported at its line and column, before any model is read.
. "$(dirname "$0")/common.sh"

# entry TEXT MESSAGE: the keys of an entry, from line 3 and column 3 on.
entry() {
    printf 'passes:\n- pass: mine\n  %b\n' "$1" >p.yaml
    expect 2 "$GRAFT" run absent.onnx -o out.onnx -p p.yaml
    contains stderr "p.yaml:$2"
}

# The text of these three starts in column 12.
match() {
    entry "match:   $1\n  replace: x" "3:$2"
}

where() {
    entry "match: y=Add(x, n=Sum(parts...))\n  where:   $1\n  replace: x" "4:$2"
}

replace() {
    entry "match: y=Add(x, n=Sum(parts...))\n  replace: $1${3-}" "4:$2"
}

repeat() {
    yes "$2" | head -n "$1" | tr -d '\n'
}

rule='match: Relu(x)\n  replace: x'
entry 'match: Relu(x)' "2:3: a rule needs 'replace'"
entry "$rule\n  wher: 1" "5:3: unknown key 'wher'"
entry "$rule\n  promise: close" "5:12: 'promise' must be one of rounding, exact, requantizes, changes-model"
entry "$rule\n  once: maybe" "5:9: 'once' must be true or false"
entry "$rule\n  as_function: []" "5:16: 'as_function' must be true or false"
entry "$rule\n  summary: [a]" "5:12: 'summary' must be text"
entry "$rule\n  requires: [[a]]" "5:14: an item of 'requires' must be the name of a pass"
entry "$rule\n  run_after: nothing" "5:14: unknown pass 'nothing'"
entry 'rules: []' "3:10: 'rules' must be a list of one or more rules"
entry 'rules: [{replace: x}]' "3:11: a rule needs 'match'"
entry 'rules: [{match: Relu(x), replace: x}]\n  where: 1' "4:3: beside 'rules', 'where' belongs in one of the rules"
entry 'rules: [{match: Mul(x, y), replace: x}]' "3:26: unknown key 'y)'"
entry "rules: [&r {match: Relu(x), replace: x}$(repeat 1024 ', *r')]" "3:11: a file or entry may hold at most 1024 rules"
entry 'match: |\n    Mul(x,\n        Sigmod(x))\n  replace: x' "5:9: unknown op 'Sigmod'"

match '[a]' "12: expected a pattern"
match 'x' "12: a pattern starts with an op"
match 'Relu(x' "18: expected ',' or ')'"
match 'Relu(x) y' "20: expected the end of the pattern"
match '"Relu(,)"' "18: expected a name, a number or an op"
match 'Abs|Rellu(x)' "16: unknown op 'Rellu'"
contains stderr "'Relu'"
match 'FusedThingamajig(x)' "12: unknown op 'FusedThingamajig'; an op of your own needs a domain"
match 'Relu(x, y)' "12: Relu takes at most 1 input"
match 'Add(x)' "12: Add needs at least 2 inputs"
match 'Elu<alpa=a>(x)' "16: Elu has no attribute 'alpa'"
match 'Elu<alpha=x>(x)' "26: 'x' names both a value and an attribute"
match 'Pad<mode=edge>(x)' "16: nothing reads 'edge'; write \"edge\" for that string, or _ for any value"
match 'Relu(x:big)' "19: only ':const' can follow a name"
match 'Relu(Neg(x):const)' "24: only ':shared' can follow an op"
match 'Sum(a..., x)' "22: '...' must come last"
match 'Sum(x, x...)' "23: 'x...' needs a name of its own"
match 'Relu(Split(x)[a])' "26: an output index is 0, 1, 2 and so on, or *"
match 'Relu(Sum?(x...))' "27: an op that may be missing needs a first operand"
match "$(repeat 20000 'Neg(')x" "1036: a pattern may have at most 256 parts"
match "Sum($(repeat 33 'x,')x)" "81: more than 32 operands"

where '{a: b}' "12: expected an expression"
where 'rank(z) == 2' "17: 'z' is not bound by the pattern or an earlier line; the names are n, parts, x, y"
where 'rnk(x) == 2' "12: unknown function 'rnk'"
where 'rank(x, x) == 2' "12: rank takes 1 argument"
where 'rank(x)' "12: expected a condition"
where 'rank(x) = 2' "20: to compare, write =="
where 'x = 2' "12: 'x' is bound already; to compare, write =="
where '1 < rank(x) < 3' "24: comparisons do not chain"
where 'rank(x) ==' "22: expected a name, a number or an op"
where 'rank(x) == 2 rank(y) == 2' "25: expected an operator or the end"
where '(x > 1' "18: expected ')'"
where 'x > 1e999' "16: this number is too large"
where 'x == "a' "17: this string has no closing quote"
where 'k = 2' "12: 'k' is not a name of the pattern, and nothing reads it"
where "$(repeat 20000 '(')x" "76: this is nested more than 64 deep"
where "x > $(repeat 100 '1+')1" "145: this is nested more than 64 deep"
where "x in [$(repeat 5000 '1,')1]" "8204: a rule may have at most 4096 parts"

replace '[]' "12: this replaces nothing"
replace 'Rellu(x)' "12: unknown op 'Rellu'"
replace 'Relu(x, x)' "12: Relu takes at most 1 input"
replace 'Elu<alpa=1>(x)' "16: Elu has no attribute 'alpa'"
replace 'Elu<alpha=1, alpha=2>(x)' "25: 'alpha' is set twice"
replace 'Elu<1>(x)' "16: expected an attribute's name"
replace 'Elu<n...>(x)' "16: to carry attributes over, match n as an op with <...>"
replace 'Sum(parts)' "16: 'parts' is a list; write parts..."
replace 'Relu(x)[-1]' "20: an output index is 0, 1, 2 and so on"
replace 'x > 0' "12: a replacement must be a value"
replace 'x = n' "12: 'x' does not name a matched op"
replace 'y, y = my.Op(x)' "15: y is replaced twice"
replace 'y, n = x' "19: several names need an op with that many outputs"
replace "$(repeat 33 '_,')y = my.Op(x)" "76: a line may have at most 32 names"
replace 'Relu(x)' "12: with as_function the replacement is one op with a domain" '\n  as_function: true'
replace '[y = my.A(x), n = my.B(x)]' "12: with as_function, 'replace' is one line" '\n  as_function: true'

# A faulty file on the plugin path is reported, and hides no other.
mkdir plugins
echo '{pass: good, match: Neg(Neg(x)), replace: x}' >plugins/good.rules.yaml
printf '%s\n' '- {pass: a, match: Relu(x), replace: x}' '- {pass: a, match: Abs(x), replace: x}' >plugins/twice.rules.yaml
echo '{match: Relu(x), replace: x}' >plugins/nameless.rules.yaml
expect 0 "$GRAFT" plan --plugin-path plugins --passes good
contains stderr "twice.rules.yaml:2:10: the pass 'a' is defined twice"
contains stderr "nameless.rules.yaml:1:1: this needs 'pass: NAME'"
