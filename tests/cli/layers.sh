#!/bin/sh
# The check that the build makes on libgraft's layers refuses what points upward.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

mkdir -p core/base core/ir
echo 'int low(void) { return 0; }' >core/base/low.c
echo 'int low(void); int high(void) { return low(); }' >core/ir/high.c
layers() {
    cc -c core/base/low.c -o core/base/low.o
    cc -c core/ir/high.c -o core/ir/high.o
    expect "$1" "$TOP/scripts/check-layers" . core/base/low.o core/ir/high.o
}
echo '#include "core/base/low.h"' >core/ir/high.h
layers 0
for header in core/ir/high.h plugins/some.h; do
    echo "#include \"$header\"" >core/base/low.h
    layers 1
    contains stderr "core/base/low.h: uses $header"
done
rm core/base/low.h
echo 'int high(void); int low(void) { return high(); }' >core/base/low.c
layers 1
contains stderr "core/base/low.o: uses high"
