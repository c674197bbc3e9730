"""Small files that stand for huge work. In 1 GB of address space, each is refused by name or left alone."""

import resource

import onnx
import pytest

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>\n'
FILL = "c = ConstantOfShape<value = float[1] {1}>(huge)"


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def model(body, constants=""):
    known = "int64[2] huge = {1000000, 100000}, int64 many = {100000000000}, int64 one = {1}, float[1,1] w = {2}"
    return f"{HEADER}g (float x) => (float[] y) <{known}{constants}> {{ {body} }}"


def calls(depth, width, last):
    """Functions that each call the next `width` times."""
    text = model("y = local.f0(x)")
    for level in range(depth):
        callee = f"local.f{level + 1}" if level + 1 < depth else last
        body = " ".join(f"v{i + 1} = {callee}(v{i})" for i in range(width))
        text += f'\n<domain: "local", opset_import: ["" : 21, "local" : 1]> f{level} (v0) => (v{width}) {{ {body} }}'
    return text


LEFT_ALONE = {
    "fill": (model(f"{FILL} y = Add(x, c)"), "ConstantOfShape"),
    "fill-reduced": (model(f"{FILL} s = ReduceSum(c) y = Add(x, s)"), "ConstantOfShape"),
    "expand": (model("c = Expand(w, huge) y = Add(x, c)"), "Expand"),
    "tile": (model("c = Tile(w, huge) y = Add(x, c)"), "Tile"),
    "range": (model("r = Range(one, many, one) c = Cast<to = 1>(r) y = Add(x, c)"), "Range"),
    "pad": (model("c = Pad(w, p) y = Add(x, c)", ", int64[4] p = {0, 0, 1000000, 100000}"), "Pad"),
    "resize": (model('c = Resize(w, "", "", huge) y = Add(x, c)'), "Resize"),
    "pool": (
        model(
            "c = AveragePool<kernel_shape = [300001, 300001], pads = [150000, 150000, 150000, 150000]>(k)"
            " y = Add(x, c)",
            ", float[1,1,1,1] k = {1}",
        ),
        "Add",
    ),
    "loop": (
        model(
            "c = Loop<body = b (int64 i, bool go, float[1,1] a) => (bool on, float[1,1] n) "
            "{ on = Identity(go) n = Neg(a) }>"
            '(many, "", w) y = Add(x, c)'
        ),
        "Loop",
    ),
    "calls-doubling": (calls(30, 2, "Neg"), "f"),
}

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
NESTED_IF = "y = If(c) <else_branch = e () => (float y) { y = Identity(x) }, then_branch = t () => (float y) { "
REFUSED = {
    "rank.onnxtxt": (f"{HEADER}g (float[{','.join('1' * 33)}] x) => (float y) {{ y = Neg(x) }}", "32"),
    "elements.onnxtxt": (model("y = Add(x, c)", ", float[100000000,100000000] c = {1}"), "too many elements"),
    "bodies.onnxtxt": (model(NESTED_IF * 50000), "nest"),
    "types.onnxtxt": (f"{HEADER}g ({'seq(' * 500000}", "nest"),
    "elements.xml": ('<net version="11">' + "<a>" * 500000, "nest"),
    "size.yaml": ("passes: []\n" + "#\n" * 1000000, "1 MB"),
    "depth.yaml": ("passes: " + "[" * 500000, "nest"),
    "aliases.yaml": (ALIASES, "alias"),
    "pattern.yaml": (f"passes: [{{pass: p, match: '{'Neg(' * 100000}', replace: x}}]", "pattern"),
}


@pytest.mark.parametrize("name", LEFT_ALONE)
@pytest.mark.parametrize("flags", [[], ["--verify"]], ids=["plain", "verify"])
def test_left_alone(graft, tmp_path, name, flags):
    text, op = LEFT_ALONE[name]
    (tmp_path / "in.onnxtxt").write_text(text)
    graft("run", tmp_path / "in.onnxtxt", "-o", tmp_path / "out.onnx", *flags, preexec_fn=capped)
    assert any(node.op_type.startswith(op) for node in onnx.load(tmp_path / "out.onnx").graph.node)


@pytest.mark.parametrize("name", REFUSED)
def test_refused(graft, tmp_path, name):
    text, cause = REFUSED[name]
    (tmp_path / name).write_text(text)
    command, status = (["plan", "-p", name], 2) if name.endswith(".yaml") else (["run", name, "-o", "out.onnx"], 1)
    (line,) = graft(*command, status=status, cwd=tmp_path, preexec_fn=capped).stderr.splitlines()
    assert name in line
    assert cause in line.replace(name, "")
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("step", ["Mul({}, c)", "BatchNormalization({}, c, c, c, c)"])
def test_a_long_run_before_a_step_is_left_alone(graft, tmp_path, step):
    length = 20_000
    body = " ".join(f"v{i + 1} = {step.format(f'v{i}')}" for i in range(length))
    text = f"{HEADER}g (float[2,1] v0) => (float[2,1] y) <float[1] c = {{1.001}}> {{ {body} y = Floor(v{length}) }}"
    (tmp_path / "in.onnxtxt").write_text(text)
    graft("run", tmp_path / "in.onnxtxt", "-o", tmp_path / "out.onnx", preexec_fn=capped)
    assert len(onnx.load(tmp_path / "out.onnx").graph.node) == length + 1
