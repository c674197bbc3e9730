"""graft draw --overview fits any model on a screen, and shows what repeats once."""

# ruff: noqa: RUF001

import html
import random
import re
import struct

import pytest

from conftest import run_graft

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>\n'


def save(path, nodes, inputs="float[n,8] v0", outputs="y", functions=""):
    path.write_text(f"{HEADER}g ({inputs}) => ({outputs}) {{\n{nodes}\n}}{functions}")
    return path


def weights(name, rows, columns):
    return f"{name} = Constant<value = float[{rows},{columns}] {{{','.join(['0.5'] * rows * columns)}}}>()"


def layer(i, named=True):
    """Two products in a residual block, with a Reshape to a computed shape: 256 multiply-adds for each row."""
    nodes = [
        ("up/MatMul", f"a{i} = MatMul(v{i}, up{i})"),
        ("act/Relu", f"b{i} = Relu(a{i})"),
        ("down/MatMul", f"c{i} = MatMul(b{i}, down{i})"),
        ("Shape", f"s{i} = Shape(v{i})"),
        ("Reshape", f"r{i} = Reshape(c{i}, s{i})"),
        ("Add", f"v{i + 1} = Add(v{i}, r{i})"),
    ]
    lines = [f'["/net/layers.{i}/{name}"] {node}' if named else node for name, node in nodes]
    return "\n".join([weights(f"up{i}", 8, 16), weights(f"down{i}", 16, 8), *lines])


def network(path, layers, named=True):
    head = f'{weights("head", 8, 2)} ["{"/net/head/MatMul" if named else ""}"] y = MatMul(v{layers}, head)'
    return save(path, "\n".join([*(layer(i, named) for i in range(layers)), head]))


def overview(*arguments):
    """The plain text of each box, and that of each frame."""
    dot = run_graft("draw", "--overview", *arguments).stdout
    found = [re.findall(pattern, dot) for pattern in (r"n\d+ \[label=<(.*)>, style", r"labeljust=l; label=<(.*)>;")]
    return [[" ".join(html.unescape(re.sub("<[^>]*>", " ", text)).split()) for text in texts] for texts in found]


@pytest.mark.parametrize("named", [True, False])
def test_a_repeat_is_shown_once_with_its_costs(tmp_path, named):
    boxes, frames = overview(network(tmp_path / "in.onnxtxt", 30, named))
    title = "net/layers.0 … 29 " if named else ""
    assert frames == [f"{title}×30 · in all: weights 30.7 kB · multiply-adds 7.68 k*n"]
    assert [re.search(r"multiply-adds (\S+)", box)[1] for box in boxes if "MatMul" in box] == ["16*n", "128*n", "128*n"]
    assert boxes[3].startswith("up … act MatMul, Relu weights 512 B" if named else "MatMul, Relu weights 512 B")
    assert not [box for box in boxes if "Shape" in box]


def test_layers_of_other_sizes_are_no_repeat(tmp_path):
    nodes = [f"{weights(f'w{i}', 8 + i, 9 + i)} v{i + 1} = MatMul(v{i}, w{i})" for i in range(40)]
    boxes, frames = overview(save(tmp_path / "in.onnxtxt", "\n".join(nodes), "float[1,8] v0", "v40"))
    assert not frames
    assert "×" not in "".join(boxes)
    assert sum(int(count or 1) for count in re.findall(r"(?:(\d+) )?MatMul", " ".join(boxes))) == 40


def test_residual_blocks_of_like_layers_repeat(tmp_path):
    block = "a{0} = MatMul(v{0}, w) b{0} = Relu(a{0}) c{0} = MatMul(b{0}, w) v{1} = Add(v{0}, c{0})"
    nodes = [weights("w", 8, 8), *(block.format(i, i + 1) for i in range(32))]
    boxes, frames = overview(save(tmp_path / "in.onnxtxt", "\n".join(nodes), outputs="v32"))
    assert re.findall(r"×\d+", " ".join(boxes + frames)) == ["×32"]


def test_like_weights_alone_make_no_repeat(tmp_path):
    """The modules have other names, and the unnamed layers other amounts of work."""
    named = [f'["/{name}/MatMul"] v{i + 1} = MatMul(v{i}, w)' for i, name in enumerate(["encoder", "pooler", "head"])]
    halving = [f"t{i} = MatMul(v{i}, w) v{i + 1}, u{i} = Split<num_outputs=2>(t{i})" for i in range(3)]
    for nodes in (named, halving):
        path = save(tmp_path / "in.onnxtxt", "\n".join([weights("w", 8, 8), *nodes]), "float[16,8] v0", "v3")
        boxes, frames = overview(path)
        assert "×" not in "".join(boxes + frames)


def test_modules_that_take_turns_are_no_cycle(tmp_path):
    turns = '["/mixers.{0}/MatMul"] a{0} = MatMul(v{0}, w) ["/gates.{0}/MatMul"] v{1} = MatMul(a{0}, w)'
    nodes = [weights("w", 8, 8), *(turns.format(i, i + 1) for i in range(6))]
    boxes, frames = overview(save(tmp_path / "in.onnxtxt", "\n".join(nodes), outputs="v6"))
    assert re.findall(r"×\d+", " ".join(boxes + frames)) == ["×6"]


def test_noise_is_data(tmp_path):
    nodes = ["v0 = RandomNormal<shape=[1, 8]>()", *(layer(i) for i in range(5))]
    _, frames = overview(save(tmp_path / "in.onnxtxt", "\n".join(nodes), "", "v5"))
    assert "×5" in frames[0]


def test_functions_and_bodies_are_opened(tmp_path):
    function = f'\n<domain: "local", opset_import: ["" : 21]> Block (v0) => (v1) {{ {layer(0, named=False)} }}'
    calls = " ".join(f"u{i + 1} = local.Block(u{i})" for i in range(5))
    loop = f"k = Constant<value_int = 10>() y = Loop<body = b (int64 i, bool c, u0) => (c, u5) {{ {calls} }}>(k, , v0)"
    boxes, frames = overview(save(tmp_path / "in.onnxtxt", loop, functions=function))
    assert frames[0] == "body of Loop 'y', for one run"
    assert frames[1].startswith("Block ×5 · in all: weights 1.0 kB · multiply-adds 1.28 k*n")
    assert boxes[1].startswith("Loop weights 1.0 kB · multiply-adds 12.8 k*n")


def test_caches_are_grouped(tmp_path):
    inputs = ", ".join(["float[n,8] v0", *(f'float[n,8] "past.{i}.key"' for i in range(200))])
    outputs = ", ".join(["v200", *(f'"present.{i}.key"' for i in range(200))])
    nodes = [f'"present.{i}.key" = Add("past.{i}.key", v{i}) v{i + 1} = Tanh("present.{i}.key")' for i in range(200)]
    boxes, _ = overview(save(tmp_path / "in.onnxtxt", "\n".join(nodes), inputs, outputs))
    assert boxes[1] == "past.*.key ×200 float[n,8]"
    assert boxes[3].startswith("present.*.key ×200")


def tangle(path, seed, count):
    """Nodes that read anything before them, in modules at random, with many unlike inputs and outputs."""
    choose = random.Random(seed)
    values = ["".join(choose.choices("abcdefgh", k=12)) for _ in range(100)]
    inputs = ", ".join(f'float["the long name of {name}",4,4] {name}' for name in values)
    nodes = []
    for i in range(count):
        module = "/".join(f"m{choose.randrange(1 + seed * 9)}" for _ in range(choose.randrange(4)))
        a, b = (choose.choice(values[-choose.choice([2, 2, 50, len(values)]) :]) for _ in range(2))
        nodes.append(f'["/{module}/n"] t{i} = {choose.choice(["Add", "Mul", "MatMul", f"local.Op{i % 90}"])}({a}, {b})')
        values.append(f"t{i}")
    return save(path, "\n".join(nodes), inputs, ", ".join(choose.sample(values, 100)))


@pytest.mark.parametrize(("seed", "count"), [(0, 0), (0, 20000), (1, 300), (2, 3000), (30, 20000)])
@pytest.mark.parametrize("changes", [False, True])
def test_any_model_fits_a_screen(tmp_path, seed, count, changes):
    flags = [tangle(tmp_path / "in.onnxtxt", seed, count)]
    if changes:
        flags += ["--changes", "--against", tangle(tmp_path / "old.onnxtxt", seed + 1, count)]
    assert 2 <= len(overview(*flags)[0]) <= 60
    assert overview(*flags) == overview(*flags)
    run_graft("draw", "--overview", *flags, "-o", tmp_path / "out.png")
    width, height = struct.unpack(">II", (tmp_path / "out.png").read_bytes()[16:24])
    assert width <= 1920
    assert height <= 1080


@pytest.mark.parametrize(
    ("layers", "flags", "suffix", "is_overview"),
    [
        (30, [], "svg", True),
        (3, [], "svg", False),
        (30, [], "dot", False),
        (30, ["--full"], "svg", False),
        (30, ["--around", "v15", "--radius", "999"], "svg", False),
    ],
)
def test_a_large_rendering_is_an_overview(tmp_path, layers, flags, suffix, is_overview):
    result = run_graft("draw", network(tmp_path / "in.onnxtxt", layers), *flags, "-o", tmp_path / f"out.{suffix}")
    assert ("--full" in result.stderr) == is_overview
    assert ("/net/layers.2/act/Relu" not in (tmp_path / f"out.{suffix}").read_text()) == is_overview


@pytest.mark.parametrize("flags", [["--full"], ["--around", "y"]])
def test_flags_that_contradict(tmp_path, flags):
    refused = run_graft("draw", network(tmp_path / "in.onnxtxt", 1), "--overview", *flags, status=2)
    assert f"--overview does not go with {flags[0]}" in refused.stderr


def test_each_kind_of_change_is_counted(tmp_path):
    old = network(tmp_path / "old.onnxtxt", 30)
    new = tmp_path / "new.onnxtxt"
    run_graft("run", old, "-o", new)
    new.write_text(new.read_text().replace("= Relu(", "= Tanh(", 7))
    boxes, _ = overview(new, "--against", old, "--changes")
    assert [box.split(" such as ")[0] for box in boxes] == [
        "×30 removed shape arithmetic",
        "×30 changed Add, MatMul, Reshape to Gemm ·",
        "×7 changed Relu to Tanh ·",
    ]
    assert "no node has changed" in run_graft("draw", "--overview", old, "--against", old, "--changes").stderr


def test_blocks_that_differ_are_coloured(tmp_path):
    old = network(tmp_path / "old.onnxtxt", 30)
    (tmp_path / "new.onnxtxt").write_text(old.read_text().replace("float[8,2] {0.5", "float[8,2] {1.5"))
    dot = run_graft("draw", "--overview", tmp_path / "new.onnxtxt", "--against", old).stdout
    assert ["net/head" in line for line in dot.splitlines() if 'fillcolor="#ffe9a8"' in line] == [True]
