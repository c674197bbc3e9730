#!/bin/sh
# A batch survives broken models and plugins that crash or hang, and reports exactly those.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tests/cli/probes.sh
. "$TOP/tests/cli/probes.sh"

# bench/batch.sh does the same with 2,000 models.
mkdir -p in/a in/b
for i in $(seq 100); do
    case $((i % 20)) in
    3) echo 'not a model' >"in/a/broken-$i.onnxtxt" ;;
    7) : >"in/b/broken-$i.onnxtxt" ;;
    11) model "in/a/crash-$i.onnxtxt" Abs segfault ;;
    *) model "in/b/good-$i.onnxtxt" Abs ;;
    esac
done
expect 1 "$GRAFT" run in --out-dir out -j 2 --passes abs-to-neg,misbehave --report report
lines_are 100 report
names_with() {
    grep -F "\"status\": \"$1\"" report | sed 's/.*"input": "\([^"]*\)".*/\1/' | sort
}
[ "$(names_with failed)" = "$(find in -name 'broken-*' | sort)" ] || fail "failed: $(names_with failed)"
[ "$(names_with crashed)" = "$(find in -name 'crash-*' | sort)" ] || fail "crashed: $(names_with crashed)"
[ "$(cd out && find . -type f | sort)" = "$(cd in && find . -name 'good-*' | sort)" ] || fail "wrong outputs"
lines_are 5 report 'crashed (Segmentation fault) in the pass misbehave", "graft"'
lines_are 5 report '"pass": "misbehave", "seconds"'
lines_are 2 out/b/good-1.onnxtxt Neg
contains stdout "85 of 100 ok, 15 failed"
contains stdout "Failed: 10 unreadable, 5 crashed"
lines_are 85 report '"failure": null'
lines_are 100 stderr
lines_are 0 stderr "$(printf '\r')"

mkdir odd
for name in hang stubborn quit fail fine; do
    model "odd/$name.onnxtxt" Abs "$name"
done
expect 1 "$GRAFT" run odd/hang.onnxtxt odd/stubborn.onnxtxt --out-dir out -j 2 --passes misbehave --timeout 0.5 --json
lines_are 2 stdout '"status": "timed-out"'
lines_are 2 stdout '"failure": "timed-out"'
contains stderr "odd/hang.onnxtxt: timed out after 0.5 s in the pass misbehave"
expect 1 "$GRAFT" run odd/quit.onnxtxt odd/fail.onnxtxt odd/fine.onnxtxt --out-dir out --passes misbehave
contains stderr "odd/quit.onnxtxt: crashed (exit status 0) in the pass misbehave"
contains stderr "asked to fail"
contains stdout "1 of 3 ok"
expect 1 "$GRAFT" run in/a/crash-11.onnxtxt -o one.onnxtxt --passes misbehave
contains stderr "in the pass misbehave"

# fails_as STATUS KIND ARGUMENT...: the record has that kind of failure.
fails_as() {
    status=$1
    kind=$2
    shift 2
    expect "$status" "$GRAFT" run --json "$@"
    contains stdout "\"failure\": \"$kind\""
}
fails_as 1 unreadable absent.onnx --out-dir out
fails_as 1 pass-failed odd/fail.onnxtxt -o one.onnxtxt --passes misbehave
yaml 'passes: [{pass: neg-to-abs, expect: rewrites}]'
fails_as 1 unmet-expectation odd/fine.onnxtxt -o one.onnxtxt -p p.yaml
fails_as 3 wrong-result odd/fine.onnxtxt -o one.onnxtxt --passes abs-to-neg --verify
fails_as 3 wrong-result odd/fine.onnxtxt -o one.onnxtxt --passes abs-to-neg --compare --runtime reference
fails_as 1 not-compared odd/fine.onnxtxt -o one.onnxtxt --compare --input x=absent.npy
fails_as 1 unwritable odd/fine.onnxtxt -o absent/one.onnxtxt
fails_as 1 unwritable odd/fine.onnxtxt -o absent/one.onnxtxt --compare --runtime reference

# A report that cannot be written ends the batch.
expect 1 "$GRAFT" run in --out-dir full -p none --report /dev/full
contains stderr "No space left"
contains stdout "99 not done"

# An interruption, or the death of the batch itself, leaves no worker behind. The pipe ends only when none holds it.
mkfifo pipe
for signal in TERM KILL; do
    "$GRAFT" run odd/fine.onnxtxt odd/hang.onnxtxt --out-dir "cut-$signal" -j 2 --passes misbehave --json >pipe 2>stderr &
    batch=$!
    { read -r _ && kill -s "$signal" "$batch" && timeout 20 cat; } <pipe >rest || fail "a worker outlived SIG$signal"
    ! wait "$batch" || fail "an interrupted batch gave exit 0"
    lines_are 0 rest
    [ "$(ls -A "cut-$signal")" = fine.onnxtxt ] || fail "left behind: $(ls -A "cut-$signal")"
done

# The pass asks for 128 MB. A sanitizer's allocator must be told to fail as the C library's does.
export ASAN_OPTIONS="${ASAN_OPTIONS:-}:allocator_may_return_null=1"
model greedy.onnxtxt Abs greedy
expect 0 "$GRAFT" run greedy.onnxtxt -o one.onnxtxt --passes misbehave --memory-limit 1G
expect 1 "$GRAFT" run greedy.onnxtxt odd/fine.onnxtxt --out-dir out --passes misbehave --memory-limit 64M
contains stderr "greedy.onnxtxt: ran out of memory (limit 64M) in the pass misbehave"
contains stdout "1 of 2 ok"
contains stdout "Failed: 1 out-of-memory"
model throws.onnxtxt Abs throws
model confused.onnxtxt Abs confused
expect 1 "$GRAFT" run throws.onnxtxt confused.onnxtxt --out-dir out --passes misbehave --memory-limit 64M
contains stderr "throws.onnxtxt: ran out of memory"
contains stderr "confused.onnxtxt: crashed"
expect 2 "$GRAFT" run greedy.onnxtxt -o one.onnxtxt -p none --memory-limit 512
