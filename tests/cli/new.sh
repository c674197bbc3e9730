#!/bin/sh
# What `graft new` writes, and what it refuses. tests/oracle/test_installed.py builds the result.
. "$(dirname "$0")/common.sh"

expect 0 "$GRAFT" new fuse_2-ops
contains fuse_2-ops/fuse_2-ops.c 'GRAFT_PASS_PLUGIN("fuse_2-ops"'
for kind in rules op pack; do
    expect 0 "$GRAFT" new --$kind some-$kind
done
contains some-rules/some-rules.rules.yaml 'pass: some-rules'
contains some-op/some-op.c '"custom.some_op"'
contains some-pack/pipeline.yaml some-pack-add-neg
expect 1 grep -r -e 'my.pass' -e @FALLBACK@ fuse_2-ops some-rules some-op some-pack

echo mine >fuse_2-ops/Makefile
echo mine >a-file
ln -s nowhere a-link
for name in fuse_2-ops a-file a-link; do
    expect 2 "$GRAFT" new $name
    contains stderr "$name exists already"
done
[ "$(cat fuse_2-ops/Makefile a-file)" = "$(printf 'mine\nmine')" ] || fail "a file was overwritten"

before=$(ls -A)
for name in '' . sub/folder 'two words' a.b a,b Upper 2nd null café "a$(printf %064d 0)"; do
    expect 2 "$GRAFT" new "$name"
    contains stderr "cannot name a pass"
done
expect 2 "$GRAFT" new dead-code
contains stderr "there is a pass 'dead-code' already"
expect 2 "$GRAFT" new
expect 2 "$GRAFT" new --op --pack both
contains stderr "at most one of"

# A write that fails leaves no folder.
(ulimit -f 0 && "$GRAFT" new no-room 2>&1 || echo "exit $?") | cat >stdout
contains stdout "exit 1"
[ "$(ls -A)" = "$before" ] || fail "something was left behind: $(ls -A)"
