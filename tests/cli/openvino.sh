#!/bin/sh
# OpenVINO IR: files as people save them, and each kind of bad input.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

cat >good.xml <<'END'
<?xml version="1.0"?>
<net name="small" version="11">
<layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="2" element_type="f32"/>
<output><port id="0" precision="FP32" names="x"><dim>2</dim></port></output></layer>
<layer id="1" name="w" type="Const" version="opset1"><data element_type="f32" shape="2" offset="1" size="8"/>
<output><port id="0" precision="FP32"><dim>2</dim></port></output></layer>
<layer id="2" name="sum" type="Add" version="opset1">
<input><port id="0"/><port id="1"/></input><output><port id="2" precision="FP32"/></output></layer>
<layer id="3" name="café" type="Elu" version="opset1"><data alpha="5e-1"/>
<input><port id="0"/></input><output><port id="1" precision="FP32" names="y"/></output></layer>
<layer id="4" name="out" type="Result" version="opset1"><input><port id="0"/></input></layer>
</layers>
<edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
<edge from-layer="3" from-port="1" to-layer="4" to-port="0"/>
</edges>
</net>
END
# One stray byte, then the floats 1 and 2.
printf '!\000\000\200\077\000\000\000\100' >good.bin

expect 0 "$GRAFT" run good.xml -p none -o clean.xml
contains clean.xml 'name="café" type="Elu"'
tail -c 8 good.bin | cmp - clean.bin
expect 0 "$GRAFT" print good.xml
contains stdout 'Elu'
contains stdout '0.5'

{ printf '\357\273\277' && sed 's/^/\t/; s/$/\r/' good.xml; } >windows.xml
cp good.bin windows.bin
expect 0 "$GRAFT" run windows.xml -p none -o again.xml
cmp clean.xml again.xml

# fails TEXT: bad.xml gives one line with that text, and no output.
fails() {
    expect 1 "$GRAFT" run bad.xml -p none -o out.xml
    contains stderr 'bad.xml'
    contains stderr "$1"
    [ "$(wc -l <stderr)" = 1 ] || fail "more than one line: $(cat stderr)"
    if [ -e out.xml ] || [ -e out.bin ]; then fail "'$1' left output"; fi
}

# edited SCRIPT TEXT
edited() {
    sed "$1" good.xml >bad.xml
    fails "$2"
}

edited '' 'bad.bin'
head -c 8 good.bin >bad.bin
edited '' "layer 'w': 8 bytes at offset 1 lie outside bad.bin, which has 8"
cp good.bin bad.bin
edited 's/offset="1"/offset="4000000000000"/' 'lie outside bad.bin'
edited 's/offset="1"/offset="18446744073709551615"/' "the 'offset' of <data>"
edited 's/size="8"/size="7"/' 'needs 8 bytes'
edited 's/shape="2" offset/shape="4294967296,4294967296" offset/' 'within the limits'
edited 's/from-layer="1"/from-layer="9"/' 'bad.xml:16:'
contains stderr 'port 0 of layer 9, which does not exist'
edited 's/to-port="1"/to-port="5"/' 'input port 5 of layer 2'
edited '/to-port="1"/d' "layer 'sum': no edge ends at input port 1"
edited 's/to-port="1"/to-port="0"/' 'a second edge'
edited 's/from-layer="0" from-port="0"/from-layer="3" from-port="1"/' 'cycle'
edited 's/layer id="3"/layer id="2"/' 'also has the id 2'
edited 's/version="11"/version="7"/' 'IR version 7 is not supported'
edited 's/net/html/' 'not an OpenVINO IR'
edited '/<\/net>/d' 'not valid XML'
edited '2,$d' 'not valid XML'
printf '\377\376<\000' >bad.xml
fails 'UTF-16'
yes '<a>' | head -n 10000 >bad.xml
fails 'nest more than'

cp good.xml before.xml
expect 1 "$GRAFT" run good.xml -p none -o ./good.xml
contains stderr 'in place'
cmp good.xml before.xml
