#!/bin/sh
# The checks that the build makes on libgraft's layers, and on the other folders, refuse what points the wrong way.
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

mkdir -p cli tools/diff plugins/pass include/graft/kit
touch cli/cli.h tools/diff/diff.h plugins/pass/own.h include/graft/kit/pass.h
# includes STATUS FILE HEADER
includes() {
    printf '#include <stdio.h>\n#include <graft/kit/pass.h>\n#include %s\n' "$3" >"$2"
    expect "$1" "$TOP/scripts/check-includes" .
    [ "$1" = 0 ] || contains stderr "$2:3: includes"
    rm "$2"
}
includes 0 cli/main.c '"tools/diff/diff.h"'
includes 0 plugins/pass/pass.c '"own.h"'
includes 1 cli/main.c '"core/ir/high.h"'
includes 1 cli/main.c '<plugins/pass/own.h>'
includes 1 tools/diff/diff.c '"cli/cli.h"'
includes 1 tools/diff/diff.c '"../../plugins/pass/own.h"'
includes 1 plugins/pass/pass.c '"core/ir/high.h"'
includes 1 plugins/pass/pass.c '"cli/cli.h"'
includes 1 plugins/pass/pass.c '"tools/diff/diff.h"'
mkdir plugins/other plugins/common
touch plugins/common/shared.h
includes 0 plugins/other/other.c '"plugins/common/shared.h"'
includes 1 plugins/other/other.c '"plugins/pass/own.h"'
