#!/bin/sh
# Which models a batch takes, where it puts them, and what --resume skips.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tests/cli/probes.sh
. "$TOP/tests/cli/probes.sh"

mkdir -p in/a in/b in/.hidden
for name in a/m b/m 'b/é 2' top .hidden/m; do
    model "in/$name.onnxtxt" Abs
done
echo notes >in/README
ln -s .. in/a/loop
files_are() {
    found=$(cd "$1" && find . -type f | LC_ALL=C sort | cut -c3- | sed 's/.onnxtxt$//' | paste -sd, -)
    [ "$found" = "$2" ] || fail "$1 holds $found, not $2"
}
all='a/m,b/m,b/é 2,top'

# The output folder is no input, even when it lies in one.
expect 0 "$GRAFT" run in --out-dir in/out -p none
expect 0 "$GRAFT" run in --out-dir in/out -p none
files_are in/out "$all"
rm -r in/out

printf '\357\273\277in/a/m.onnxtxt\r\n\r\nin/b/é 2.onnxtxt' >list
expect 0 "$GRAFT" run --files-from list in/top.onnxtxt --out-dir flat -p none
files_are flat 'm,top,é 2'
expect 0 "$GRAFT" run --files-from - --relative-to in --out-dir listed -p none <list
files_are listed 'a/m,b/é 2'

# Clashes are refused before any work, by every shard.
expect 2 "$GRAFT" run in/top.onnxtxt in/a/m.onnxtxt in/b/m.onnxtxt --out-dir clash -p none --shard 3/3
contains stderr "in/a/m.onnxtxt and in/b/m.onnxtxt would both be written to clash/m.onnxtxt"
[ ! -e clash ] || fail "a refused batch made its folder"
mkdir -p nest/sub/sub
model nest/sub/m.onnxtxt Abs
model nest/sub/sub/m.onnxtxt Abs
expect 2 "$GRAFT" run nest/sub --out-dir nest -p none
contains stderr "would overwrite the input nest/sub/m.onnxtxt"
expect 2 "$GRAFT" run in/top.onnxtxt --relative-to in/a --out-dir clash -p none
expect 2 "$GRAFT" run in --out-dir clash -p none --report in/top.onnxtxt
expect 2 "$GRAFT" run probes --out-dir clash -p none
contains stderr "found no model"

for shard in 1 2 3; do
    expect 0 "$GRAFT" run in --out-dir shared -p none --shard "$shard/3" --report "shard-$shard"
done
files_are shared "$all"
cat shard-1 shard-2 shard-3 >shards
lines_are 4 shards
lines_are 2 shard-1
expect 2 "$GRAFT" run in --out-dir shared -p none --shard 0/3

# redoes COUNT FLAG...: with --resume, that many of the four models are done again.
mkdir own
cp "$BUILT_PLUGINS/faulty.so" own/
redoes() {
    count=$1
    shift
    expect 0 "$GRAFT" run in --out-dir out --plugin-path own --passes abs-to-neg,typed --resume --report report "$@"
    contains stdout "$count of 4 ok, 0 failed"
    lines_are 4 report '"status": "ok"'
    lines_are $((4 - count)) report '"resumed": true'
}
redoes 4
redoes 0 -j 2 --timeout 100
touch -r in/top.onnxtxt old-time
model in/top.onnxtxt Neg
touch -r old-time in/top.onnxtxt
redoes 1
rm out/a/m.onnxtxt
printf X | dd of=out/b/m.onnxtxt bs=1 seek=9 conv=notrunc status=none
redoes 2
truncate -s -20 report
redoes 1
redoes 4 --set typed.count=4
redoes 4 --set typed.count=4 --distinct-dims
echo >>own/faulty.so
redoes 4 --set typed.count=4 --distinct-dims

# Without --report the record is kept in the output folder. A model that was rewritten in place is done.
expect 0 "$GRAFT" run in --out-dir in --passes abs-to-neg --resume
expect 0 "$GRAFT" run in --out-dir in --passes abs-to-neg --resume
contains stdout "4 skipped"

# Files of weights count, on both sides.
mkdir heavy
cat >heavy.onnxtxt <<END
<ir_version: 10, opset_import: ["" : 21]>
g (double[999] x) => (double[999] y) <double[999] w = {$(seq -s, 999)}> { y = Add(x, w) }
END
expect 0 "$GRAFT" run heavy.onnxtxt -o heavy/m.onnx -p none --external-data
heavy() {
    expect 0 "$GRAFT" run heavy --out-dir light -p none --external-data --resume
    contains stdout "$1 of 1 ok"
}
heavy 1
heavy 0
find heavy -type f ! -name m.onnx -exec touch {} +
heavy 1
find light -type f ! -name m.onnx ! -name '.*' -exec truncate -s -1 {} +
heavy 1
