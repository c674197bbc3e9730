#!/bin/sh
# Every text case of the bundled passes.
. "$(dirname "$0")/common.sh"

"$GRAFT" test "$TOP"/tests/passes/*.case "$TOP"/tests/lowerings/*.case
