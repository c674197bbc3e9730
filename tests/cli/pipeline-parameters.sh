#!/bin/sh
# Parameters and merge keys: a value stays a value, and each mistake gets its place.
# shellcheck disable=SC2016 # ${name} is the pipeline's, not the shell's
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tests/cli/probes.sh
. "$TOP/tests/cli/probes.sh"

# plans TEXT FLAG...: the JSON of p.yaml's plan has the text.
plans() {
    wanted_text=$1
    shift
    expect 0 "$GRAFT" plan -p p.yaml --json "$@"
    contains stdout "$wanted_text"
}

# refuses TEXT FLAG...
refuses() {
    wanted_text=$1
    shift
    expect 2 "$GRAFT" run absent.onnx -o out.onnx -p p.yaml "$@"
    contains stderr "$wanted_text"
}

# In options
cat >p.yaml <<'EOF'
parameters: {n: 2, names: [a, b], tag: x, wanted: true}
passes:
  - pass: typed
    enabled: ${wanted}
    options:
      count: ${n}
      names: ${names}
      shapes:
        in_${tag}: ["${n}", 3]
        $${tag}: 1
EOF
plans '"count": 2'
plans '"names": ["a", "b"]'
plans '"shapes": {"in_x": [2, 3], "${tag}": [1]}'
plans '"names": ["c", "d"]' --param names=c,d
plans '"count": 5' --param n=4 --param n=5
plans '"count": 7' --param n=4 --set typed.count=7
plans '"in_a: {b}, [c] #${n}":' --param 'tag=a: {b}, [c] #${n}'
order_is '(typed)' -p p.yaml --param wanted=no
refuses "p.yaml:6:14: the option 'count' of typed must be a whole number, not '1.5'" --param n=1.5
refuses "--param n=two: the parameter 'n' must be a number" --param n=two
refuses "the parameter 'wanted' must be true or false" --param wanted=2
refuses "--param tga=1: unknown parameter 'tga'; did you mean 'tag'?" --param tga=1
refuses "write it as NAME=VALUE" --param tag
expect 2 "$GRAFT" plan --param n=1
contains stderr "unknown parameter 'n'"

yaml 'passes: [{pass: typed, options: {names: ["${a}", "$${b}"]}}]'
plans '"names": ["${a}", "$${b}"]'

# In rules
cat >in.onnxtxt <<'EOF'
<ir_version: 10, opset_import: ["" : 21]>
g (float[2] x) => (float[2] y) <float c = {-0.25}> { t = Mul(x, c) y = Relu(t) }
EOF
cat >p.yaml <<'EOF'
parameters: {slope: 0.5, factor: -0.25, ranks: [1, 2], type: float, mode: tanh}
passes:
  - pass: mine
    match: Relu(Mul(x, ${factor}))
    where: rank(x) in ${ranks} and type(x) == ${type}
    replace: Gelu<approximate=${mode}>(LeakyRelu<alpha=1 - ${slope} * 2>(x))
    promise: changes-model
EOF
# gives TEXT FLAG...
gives() {
    wanted_text=$1
    shift
    expect 0 "$GRAFT" run in.onnxtxt -o out.onnxtxt -p p.yaml "$@"
    contains out.onnxtxt "$wanted_text"
}
gives '"tanh"'
gives alpha=1.5 --param slope=-0.25
gives alpha=0.99998 --param slope=+1e-5
gives Mul --param factor=0.25
gives Mul --param 'ranks=[3]'
gives Mul --param type=float16
for value in '0.5) + Foo(x' '1, 2' '"1"' x ''; do
    refuses "the parameter 'slope' must be a number" --param "slope=$value"
done
refuses "the parameter 'ranks' must be a number" --param 'ranks=1] or [2'
refuses "p.yaml:5:47: 'type' is 'x'" --param type=x
refuses "a rule's numbers are finite" --param slope=.inf
refuses "p.yaml:6:31: 'mode' is 'a\">(x)" --param 'mode=a">(x)'
sed 's/${factor}/-${factor}/; s/1 - ${slope} \* 2/-${slope}/' p.yaml >negated.yaml
gives alpha=2 -p negated.yaml --param factor=0.25 --param slope=-2
gives Mul -p negated.yaml
sed 's/${mode}/"ta${mode}"/' p.yaml >quoted.yaml
gives '"tanh"' -p quoted.yaml --param mode=nh
plans 'approximate=\"a>(x) + Foo<b=c\">' --param 'mode=a>(x) + Foo<b=c'

rule='parameters: {a: 1234567.5, t: word}\npasses:\n- pass: mine\n  match: '
refused "$rule"'Add(${a}, Sigmod(x))\n  replace: x' "p.yaml:4:20: unknown op 'Sigmod'"
refused "$rule"'Abs(x)\n  replace: ${a} * ${a} * y' "p.yaml:5:26: 'y' is not bound"
refused "$rule"'Add(x, ${t})\n  replace: x' "p.yaml:4:17: expected a name, a number or an op"
refused "$rule"'Abs(x)\n  replace: ${t}' "a replacement must be a value"
refused "$rule"'Abs(x${a})\n  replace: x' "p.yaml:4:15: 'a' stands for a whole value"
refused "$rule"'Abs(x)\n  replace: x * ${b}' "p.yaml:5:16: unknown parameter 'b'"
refused "$rule"'Abs(x)\n  replace: x * ${a' "p.yaml:5:16: this '\${' has no '}'"
refused "$rule"'Abs(x)\n  replace: my.Op<s="\\"${t}">(x)' "p.yaml:5:21: in a rule, a backslash cannot"

# In the keys of another plugin's provider
yaml 'parameters: {factor: 1}\npasses: [{pass: mine, swap: "Mul(x, ${factor})", with: Exp}]'
gives Mul
gives Exp --param factor=-0.25

# Across files
printf 'parameters: {count: 1}\npasses: [{pass: typed, options: {count: "${count}"}}]\n' >one.yaml
sed 's/count: 1/count: 2/' one.yaml >two.yaml
yaml 'stages: [{include: one.yaml}, {include: two.yaml}]'
plans '"count": 1,'
plans '"count": 2,'
plans '"count": 9,' --param count=9
lacks stdout '"count": 2,'
yaml 'extends: one.yaml\nparameters: {count: 3}'
plans '"count": 3,'
refused 'extends: one.yaml\nparameters: {cuont: 3}' "p.yaml:2:14: nothing reads the parameter 'cuont'; did you mean 'count'?"
refused 'extends: one.yaml\nparameters: {count: many}' "p.yaml:2:21: the parameter 'count' must be a number"
printf 'parameters: {k: 1}\npasses: [{pass: mine, match: Abs(x), replace: "x * ${k}"}]\n' >rule.yaml
printf 'parameters: {k: 2}\nextends: rule.yaml\n' >double.yaml
refused 'stages: [{include: rule.yaml}, {include: double.yaml}]' "included twice, with different parameters"

# Declarations
refused 'parameters: [a]\npasses: []' "p.yaml:1:13: 'parameters' must be a map"
refused 'parameters: {a: }\npasses: []' "p.yaml:1:14: the parameter 'a' needs a default"
refused 'parameters: {a: {b: 1}}\npasses: []' "p.yaml:1:17: a default must be a number, text"
refused 'parameters: {a b: 1}\npasses: []' "p.yaml:1:14: a parameter's name is"
refused 'parameters: {a: 1, b: "${a}"}\npasses: []' "p.yaml:1:23: a default cannot use a parameter"
refused 'parameters: {a: 1}\nkeep: x${a}\npasses: []' "p.yaml:2:8: parameters stand in options"
bare='parameters: {a: 1}\npasses: [{pass: typed, options: {names: [x${a}, $${a}], count: '
refused "$bare"'${b}}}]' "p.yaml:2:64: unknown parameter 'b'"
yaml "$bare"'${a}}}]'
plans '"count": 7' --param a=7
plans '"names": ["x7", "${a}"]' --param a=7
iconv -f UTF-8 -t UTF-16 p.yaml >wide.yaml
plans '"count": 7' --param a=7 -p wide.yaml
yaml 'parameters: {a: 1}\npasses: []'
refuses "nothing reads the parameter 'a', which p.yaml:1:14 declares" --param a=2
long=$(head -c 100000 /dev/zero | tr '\0' x)
many=$(yes '${a}' | head -n 200 | tr -d '\n')
refused "parameters: {a: $long}\npasses: [{pass: typed, options: {names: '$many'}}]" "expand to more than 16 MB"

# A resumed batch sees a new value.
yaml 'parameters: {k: 2}\npasses: [{pass: mine, match: Relu(x), replace: "x * ${k}", promise: changes-model}]'
expect 0 "$GRAFT" run in.onnxtxt --out-dir out -p p.yaml --resume --json
expect 0 "$GRAFT" run in.onnxtxt --out-dir out -p p.yaml --resume --json --param k=3
lacks stdout '"resumed"'
contains stdout '"parameters": {"k": 3.0}'
contains out/in.onnxtxt '{3'

# Merge keys
cat >p.yaml <<'EOF'
stages:
  - passes:
      - &typed {pass: typed, options: &options {count: 4, names: a}}
  - passes:
      - <<: *typed
        options:
          names: b
          <<: [{count: 6}, *options]
          shapes: {"<<": 1}
EOF
plans '"count": 6'
plans '"names": ["b"]'
plans '{"<<": [1]}'
refused 'passes: [{pass: typed, <<: 1}]' "p.yaml:1:24: '<<' takes a map"
refused 'passes: [{<<: {pass: typed, optoins: {}}}]' "p.yaml:1:29: unknown key 'optoins'"
