#!/usr/bin/env bash
# tests/compat/names.sh GRAFT
# Prints, one a line, the names that scripts and pipelines rely on: commands, flags, pipelines, passes, options and
# the fields of each JSON output.
set -euo pipefail
graft=$1 examples=$(dirname "$0")/../../examples
model=$examples/small-cnn.onnxtxt work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# fields LABEL: the paths of the JSON on stdin, without the keys that are names from a model or of plugins.
fields() {
    jq -r --arg in "$1" 'paths | map(strings) | select(.[:-1] | any(IN("ops", "plugins", "metadata")) | not)
        | "field \($in) \(join("."))"'
}

{
    for command in $("$graft" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p'); do
        echo "command $command"
        "$graft" "$command" --help | sed -En "s/^  (-., )?(--[a-z-]*).*/flag $command \1\2/p"
    done
    "$graft" pipelines | sed 's/^\([^ ]*\).*/pipeline \1/'
    "$graft" passes --json | jq -r '.. | objects | select(has("rules"))
        | "pass \(.name)", "option \(.name).\(.options[] | "\(.name) \(.type)")"'
    "$graft" run "$model" -o "$work/out.onnx" --verify --compare --runtime reference --json | fields run
    "$graft" plan -p lower --json | fields plan
    "$graft" passes --json | fields passes
    "$graft" info "$model" --json | fields info
    "$graft" diff "$model" "$work/out.onnx" --json | fields diff
    "$graft" compare "$model" "$work/out.onnx" --runtime reference --json | fields compare
} | LC_ALL=C sort -u
