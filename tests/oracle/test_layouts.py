"""transpose-cancel on seeded random graphs of Transposes and ops with axes, against ONNX Runtime."""

import json
import random

import no_telemetry  # noqa: F401
import numpy as np
import onnx
from onnx import helper, numpy_helper

from conftest import session

GRAPHS, STEPS = 300, 22


class Builder:
    """Keeps a small array of zeros for each value, so that NumPy works out the shapes."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.nodes, self.constants = [], []
        self.values = {"x": np.zeros([self.random.choice([1, 2, 3, 4]) for _ in range(self.random.randint(2, 4))])}

    def constant(self, items, dtype=np.int64):
        self.constants.append(numpy_helper.from_array(np.array(items, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def computed(self, items):
        """The same list, but one that is known only when the model runs."""
        names = [f"list{len(self.nodes)}-{step}" for step in range(4)]
        self.nodes += [
            helper.make_node("ReduceMax", ["x"], names[:1], keepdims=0),
            helper.make_node("IsNaN", names[:1], names[1:2]),
            helper.make_node("Cast", names[1:2], names[2:3], to=onnx.TensorProto.INT64),
            helper.make_node("Add", [names[2], self.constant(items)], names[3:]),
        ]
        return names[3]

    def weights(self, shape):
        return self.constant(np.random.default_rng(len(self.constants)).uniform(0.5, 2, shape), np.float32)

    def add(self, op, inputs, result, **attributes):
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        self.values[name] = result
        return name

    def transpose(self, x):
        order = self.random.sample(range(self.values[x].ndim), self.values[x].ndim)
        return self.add("Transpose", [x], self.values[x].transpose(order), perm=order)

    def partner(self, x):
        """Another value, brought to the same shape by a Transpose where one does that."""
        shape = self.values[x].shape
        name = self.random.choice([name for name, other in self.values.items() if sorted(other.shape) == sorted(shape)])
        free = dict(enumerate(self.values[name].shape))
        order = []
        for extent in shape:
            order.append(self.random.choice([axis for axis in free if free[axis] == extent]))
            del free[order[-1]]
        return self.add("Transpose", [name], np.zeros(shape), perm=order)

    def step(self):
        x = self.random.choice([*self.values][-3:])
        like, add, constant = self.values[x], self.add, self.constant
        axis = self.random.randrange(-like.ndim, like.ndim)
        keeps = like.ndim == 1 or self.random.random() < 0.5
        each = [self.random.choice([0, 0, 1]) for _ in range(2 * like.ndim)]
        pads = [*zip(each[: like.ndim], each[like.ndim :], strict=True)]
        repeats = [1 + item for item in each[: like.ndim]]
        tail = [self.random.choice([1, extent]) for extent in like.shape[self.random.randrange(like.ndim) :]]
        choices = [
            *[lambda: self.transpose(x)] * 7,
            lambda: add("Tanh", [x], like),
            lambda: add("Sub", [self.weights(tail), x], like),
            lambda: add("Mul", [x, self.partner(x)], like),
            lambda: add("Softmax", [x], like, axis=axis),
            lambda: add("CumSum", [x, constant(axis)], like),
            lambda: add("Concat", [self.partner(x), x], np.concatenate([like, like], axis), axis=axis),
            lambda: add("Slice", [x, constant([0]), constant([1]), constant([axis])], like.take([0], axis)),
            lambda: add(
                "Gather", [x, constant([-1, 0] if keeps else 0)], like.take([0, 0] if keeps else 0, axis), axis=axis
            ),
            lambda: add("Pad", [x, constant(each)], np.pad(like, pads)),
            lambda: add("Pad", [x, self.computed(each)], np.pad(like, pads)),
            lambda: add("Tile", [x, self.computed(repeats)], np.tile(like, repeats)) if like.size < 500 else x,
            lambda: add("ReduceMax", [x, constant([axis])], like.max(axis, keepdims=keeps), keepdims=keeps),
            lambda: add("Add", [x, add("ReduceMean", [x, constant([axis])], like.max(axis, keepdims=True))], like),
            lambda: add("Unsqueeze", [x, constant([axis])], np.expand_dims(like, axis)) if like.ndim < 5 else x,
            lambda: add("MatMul", [x, self.weights([like.shape[-1], 2])], like @ np.zeros([like.shape[-1], 2])),
            lambda: add("LayerNormalization", [x, self.weights(like.shape[-1:])], like, epsilon=0.1),
        ]
        self.random.choice(choices)()

    def model(self):
        for _ in range(STEPS):
            self.step()
        read = {name for node in self.nodes for name in node.input}
        outputs = [name for name in [*self.values][1:] if name not in read or self.random.random() < 0.05]
        share = self.random.choice([0, 0, 0.5, 1])  # of axes that are dynamic
        shapes = {
            name: [None if self.random.random() < share else extent for extent in self.values[name].shape]
            for name in ["x", *outputs]
        }
        declared = [helper.make_tensor_value_info(name, 1, shape) for name, shape in shapes.items()]
        graph = helper.make_graph(self.nodes, "g", declared[:1], declared[1:], self.constants)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])


def count_nodes(model):
    """An Identity only gives a result the name of an output."""
    return sum(node.op_type != "Identity" for node in model.graph.node)


def test_random_graphs_keep_their_results_and_never_grow(graft, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "layout.yaml").write_text("{repeat: true, passes: [transpose-cancel]}")
    builders = {f"{seed}.onnx": Builder(seed) for seed in range(GRAPHS)}
    models = {name: builder.model() for name, builder in builders.items()}
    for name, model in models.items():
        onnx.save(model, tmp_path / "in" / name)
    result = graft("run", tmp_path / "in", "--out-dir", tmp_path / "out", "-p", tmp_path / "layout.yaml", "--json")
    assert sum(json.loads(line)["rewrites"] > 0 for line in result.stdout.splitlines()) > GRAPHS / 2
    for name, before in models.items():
        after = onnx.load(tmp_path / "out" / name)
        assert count_nodes(after) <= count_nodes(before), name
        feed = {"x": np.random.default_rng(0).standard_normal(builders[name].values["x"].shape, np.float32)}
        for expected, actual in zip(session(before).run(None, feed), session(after).run(None, feed), strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4, err_msg=name, strict=True)


def test_transposes_cancel_beyond_a_region_that_is_too_large(graft, tmp_path):
    chain = " ".join(f"t{i + 1} = Tanh(t{i})" for i in range(70000))
    (tmp_path / "in.onnxtxt").write_text(
        '<ir_version: 8, opset_import: ["" : 18]> g (float[2,3] x) => (float[3,2] y) {'
        f"t0 = Transpose(x) {chain} a = Transpose(t70000) b = Sin(a) y = Transpose(b) }}"
    )
    graft("run", tmp_path / "in.onnxtxt", "-o", tmp_path / "out.onnx", "--passes", "transpose-cancel")
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node].count("Transpose") == 1
