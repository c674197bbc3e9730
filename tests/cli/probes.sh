# shellcheck shell=sh
# Sourced after common.sh by the tests that use the passes of tests/plugins/probes.c.
BUILT_PLUGINS=$BUILD/tests/plugins/.libs
mkdir probes
ln -s "$BUILT_PLUGINS/probes.so" probes/
export GRAFT_PLUGIN_PATH="$PWD/probes"

# model FILE OP [GRAPH]: writes a model of two such nodes.
model() {
    printf '<ir_version: 10, opset_import: ["" : 21]>\n%s (float[2] x) => (float[2] y) { t = %s(x) y = %s(t) }\n' \
        "${3:-g}" "$2" "$2" >"$1"
}

# order_is PASSES FLAG...: `graft plan` gives these passes, with the disabled ones in brackets.
order_is() {
    wanted_order=$1
    shift
    expect 0 "$GRAFT" plan "$@"
    actual_order=$(cut -d' ' -f1 stdout | paste -sd' ' -)
    [ "$actual_order" = "$wanted_order" ] || fail "plan $*: '$actual_order', not '$wanted_order'"
}

# yaml TEXT: writes p.yaml, with \n and the like expanded.
yaml() {
    printf '%b\n' "$1" >p.yaml
}

# refused TEXT MESSAGE: such a pipeline is a mistake, found before the model, which does not exist, is read.
refused() {
    yaml "$1"
    expect 2 "$GRAFT" run absent.onnx -o out.onnx -p p.yaml
    contains stderr "$2"
}

# lines_are COUNT FILE [TEXT]
lines_are() {
    [ "$(grep -cF -- "${3:-}" "$2")" = "$1" ] || fail "$2 has not $1 lines with '${3:-}': $(head -n 40 "$2")"
}
