"""Judges the rewritten form of a random model by what ONNX Runtime makes of the original."""

import functools

import no_telemetry  # noqa: F401
import numpy as np
import onnx

import judge
from conftest import session

# With memory reuse, ONNX Runtime gives two tensors one buffer if their axes have the same names, and then stops
# because the sizes differ. The arena and the patterns only cost time on graphs this small.
OPTIONS = {"enable_mem_reuse": False, "enable_mem_pattern": False, "enable_cpu_mem_arena": False}
# A mismatch is ONNX Runtime's own if it goes away without just one of these. They meet a pattern that was
# hidden in the original.
#   ExpandElimination  drops an Expand of [n, 1] to the constant [1, 0].
#   ReshapeFusion      writes -1 for a computed extent, which fails beside one of 0, and trusts the names of axes.
#   LayerNormFusion    takes any Pow for a square.
#   MatMulAddFusion    trusts the names of axes, and makes a Gemm whose bias does not fit.
#   scale fusions      move factors and shifts into layers, even before a step.
WRONG_OPTIMISERS = {
    "ExpandElimination": ["ExpandElimination"],
    "ReshapeFusion": ["ReshapeFusion"],
    "MatMulAddFusion": ["MatMulAddFusion"],
    "scale fusions": ["MatMulScaleFusion", "ConvMulFusion", "ConvAddFusion"],
    "LayerNormFusion": ["LayerNormFusionL1", "LayerNormFusionL2", "SimplifiedLayerNormFusion"],
}


def start(model, optimise=False, without=()):
    """A function from a feed to the results, or to the error as text. ONNX Runtime raises many unrelated classes."""
    try:
        runtime = session(model, optimise, without, **OPTIONS)
    except Exception as error:
        message = f"does not load: {error}"
        return lambda _: message

    def run(feed):
        try:
            return runtime.run(None, feed)
        except Exception as error:
            return f"does not run: {error}"

    return run


def mismatch(expected, results, noise=0):
    if isinstance(results, str):
        return results
    for wanted, got in zip(expected, results, strict=True):
        if wanted.shape != got.shape:
            return f"shape {wanted.shape} became {got.shape}"
        if wanted.tobytes() == got.tobytes():
            continue
        if wanted.dtype.kind != "f":
            return "integers differ"
        finite = np.isfinite(wanted)  # Where the original overflows or gives NaN, the result need not.
        with np.errstate(all="ignore"):
            error = np.abs(got[finite] - wanted[finite]).max(initial=0)
        if not error <= max(2e-4 * np.abs(wanted[finite]).max(initial=0.1), noise):
            return f"results differ by {error}"
    return None


def is_undefined_concat(shapes, axis):
    """ONNX Runtime skips empty parts without checking them. Only an empty cache beside real data may rely on that."""
    others = [np.delete(shape, axis).tolist() for shape in shapes]
    if all(other == others[0] for other in others):
        return False
    return all(0 in shape for shape in shapes) or any(0 in other for other in others)


class Original:
    """A model, with the feeds on which it runs. `skipped` counts the excused mismatches."""

    def __init__(self, model, feeds, skipped):
        self.model, self.skipped = model, skipped
        run = start(model)
        self.runs = [
            (feed, results)
            for feed, results in zip(feeds, map(run, feeds), strict=True)
            if not isinstance(results, str)
        ]

    @functools.cached_property
    def optimised(self):
        return start(self.model, optimise=True)

    def values(self, feed):
        """Every tensor of the main graph."""
        probed = onnx.ModelProto()
        probed.CopyFrom(self.model)
        names = [name for node in probed.graph.node for name in node.output]
        probed.graph.ClearField("output")
        probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in probed.graph.initializer}
        results = start(probed)(feed)
        return {} if isinstance(results, str) else constants | feed | dict(zip(names, results, strict=True))

    def noise(self, feed):
        """A few units of rounding of the largest value that is computed, which Sin or a difference passes on whole."""
        values = self.values(feed)
        computed = [values.get(node.output[0]) for node in self.model.graph.node if node.op_type != "Constant"]
        floats = [data for data in computed if isinstance(data, np.ndarray) and data.dtype.kind == "f"]
        largest = max((np.abs(data[np.isfinite(data)]).max(initial=0) for data in floats), default=0)
        return min(1e-6 * largest, 0.01)  # well below any step

    def undefined_step(self, feed, fault):
        """Names a node whose result on this feed is not defined, and may thus explain the fault."""
        values, runs = self.values(feed), "does not run" not in fault
        for node in self.model.graph.node if values else []:
            attributes = {attribute.name: attribute.i for attribute in node.attribute}
            if node.op_type in ("Concat", "ConcatFromSequence"):
                parts = [values[name] for name in node.input] if node.op_type == "Concat" else values[node.input[0]]
                if is_undefined_concat([part.shape for part in parts], attributes["axis"]):
                    return "Concat of mismatched empty parts"
            if node.op_type != "Reshape":
                continue
            # The specification forbids this. ONNX Runtime runs it, but its optimiser may not.
            infers_beside_zero = attributes.get("allowzero") and {0, -1} <= set(values[node.input[1]].tolist())
            if infers_beside_zero and "optimiser on" in fault:
                return "Reshape with -1 beside 0"
            # The limit that docs/runtime-differences.md states. Such a -1 may even become 1, which later nodes rely on.
            if values[node.input[0]].shape.count(0) > 1 and (runs or infers_beside_zero):
                return "Reshape of two empty axes"
        return None

    def fault_in_run(self, path, plain, optimised, feed, expected):
        if fault := mismatch(expected, results := plain(feed)):
            fault, excuse = f"optimiser off: {fault}", None
        elif fault := mismatch(expected, results := optimised(feed)):
            fault, excuse = f"optimiser on: {fault}", self.blame_optimiser(path, feed, expected)
        else:
            return None
        if not excuse and not mismatch(expected, results, self.noise(feed)):
            excuse = "rounding of a large value on the way"
        if excuse := excuse or self.undefined_step(feed, fault):
            self.skipped[excuse] += 1
            return None
        return fault

    def blame_optimiser(self, path, feed, expected):
        if mismatch(expected, self.optimised(feed)):
            return "the optimiser changes the original"
        for name, passes in WRONG_OPTIMISERS.items():
            if not mismatch(expected, start(path, optimise=True, without=passes)(feed)):
                return name
        return None

    def faults(self, path):
        after = judge.load(path)
        yield from judge.structure_faults(self.model, after)
        text = path.with_suffix(".onnxtxt")  # makes the judge check the message, not a file
        invalid = judge.checker_error(path, after)
        # Folding can show the checker a node that was undefined all along.
        if invalid and not judge.checker_error(text, self.model):
            if not all(self.undefined_step(feed, invalid) for feed, _ in self.runs):
                yield invalid
                return
            self.skipped["undefined for every feed"] += 1
        plain, optimised = start(path), start(path, optimise=True)
        for feed, expected in self.runs:
            if fault := self.fault_in_run(path, plain, optimised, feed, expected):
                yield f"on {[data.shape for data in feed.values()]}, {fault}"
                return
