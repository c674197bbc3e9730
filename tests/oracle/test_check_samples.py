"""Instances on which `graft check` found a shipped pass right, in ONNX Runtime. The check computes both sides with
graft's own kernels and inference, so it cannot see an op that those misread.

GRAFT_CHECK_SAMPLES=SEED:COUNT takes other samples, or up to 256. `pytest -s` prints how many were compared.
"""

import collections
import json
import multiprocessing
import os
import re
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import judge
import random_judge
from conftest import run_graft

SEED, COUNT = map(int, os.environ.get("GRAFT_CHECK_SAMPLES", "1:20").split(":"))
FEWEST_COMPARED = 5
PASSES = json.loads(run_graft("passes", "--json").stdout)["passes"]
FLAGS = {"opset": ["--set", "opset.version=23"]}
# ONNX Runtime can run no instance of these.
LEFT_OUT = {
    "binarize-weights": "it starts from OpenVINO's FakeQuantize",
    "conv-to-binary-conv": "it starts from OpenVINO's FakeQuantize",
    "fake-quantize-decompose": "it starts from OpenVINO's FakeQuantize",
    "fake-quantize-fold": "it starts from OpenVINO's FakeQuantize",
    "fake-quantize-to-qdq": "it starts from OpenVINO's FakeQuantize",
    "quantize-mul-fuse": "it starts from OpenVINO's FakeQuantize",
    "group-convolution": "it starts from OpenVINO's GroupConvolution",
    "legacy-mul": "it starts from legacy ops",
    "scale-shift": "it starts from a legacy op",
    "softmax-temperature": "it starts from an attribute that ONNX lacks, or else changes the model",
    "target-opset": "its rules are those of opset",
    "require-ops": "it rewrites nothing",
}
# It runs half of their instances or fewer, so more are drawn.
SELDOM_RUN = {
    "add-quantize-fuse",
    "batch-norm",
    "image-scaler",
    "instance-norm",
    "lower-lrn-to-pool",
    "lrn-bias",
    "mul-quantize-fuse",
}
NAMES = [each["name"] for each in PASSES if each["promise"] != "changes-model" and each["name"] not in LEFT_OUT]


def run_all(model, feeds):
    return list(map(random_judge.start(model), feeds))


class Runtime:
    """ONNX Runtime in a process of its own, since an odd model can make it abort."""

    def __init__(self):
        self.pool = None

    def run(self, model, feeds):
        """For each feed the results, or the error as text."""
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self.pool.submit(run_all, model, feeds).result()
        except BrokenProcessPool:
            self.close()
            return ["ends the process"] * len(feeds)

    def close(self):
        if self.pool:
            self.pool.shutdown()
        self.pool = None


@pytest.fixture(scope="module")
def runtime():
    runtime = Runtime()
    with pytest.MonkeyPatch.context() as patch:
        # Fresh memory gets a fixed pattern, so a result that a kernel fails to write is the same in every run.
        patch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165")
        yield runtime
    runtime.close()


def feeds_for(model):
    inputs = judge.fed_inputs(model)
    if any(not value.type.HasField("tensor_type") for value in inputs):
        return []
    return [judge.random_feed(inputs, sizes, seed) for seed, sizes in enumerate(judge.DIM_SIZES[:4])]


def tensors_of(results):
    """With the items of a sequence in its place."""
    return [np.asarray(item) for each in results for item in (each if isinstance(each, list) else [each])]


def mismatch(expected, results, is_half):
    if isinstance(results, str):
        return results
    expected, results = tensors_of(expected), tensors_of(results)
    if [each.dtype for each in expected] != [each.dtype for each in results]:
        return "the types differ"
    for wanted, got in zip(expected, results, strict=True):
        is_rounded = is_half and wanted.dtype.kind == "f"
        noise = judge.TOLERANCE["float16"] * np.abs(wanted[np.isfinite(wanted)]).max(initial=1) if is_rounded else 0
        if not np.array_equal(wanted, got) and (fault := random_judge.mismatch([wanted], [got], noise)):
            return fault
    return None


def agree_in_reference(before, after, feed, is_half):
    try:
        with np.errstate(all="ignore"):
            return not mismatch(*(ReferenceEvaluator(model).run(None, feed) for model in (before, after)), is_half)
    except Exception:  # It lacks some ops and types, and then excuses nothing.
        return False


def verdict_on(runtime, sample):
    """A word to count the sample under, and the fault or None."""
    if re.search(r"saturate=(?![01]\b)", sample["before"]):
        return "ONNX Runtime writes no result for such a saturate", None
    if "InstanceNormalization" in sample["before"] and "openvinotoolkit.MVN" in sample["after"]:
        return "an option asks for OpenVINO's op", None
    before, after = (onnx.parser.parse_model(sample[side]) for side in ("before", "after"))
    feeds = feeds_for(before)
    expected = runtime.run(before, feeds)
    runs = [(feed, results) for feed, results in zip(feeds, expected, strict=True) if not isinstance(results, str)]
    if not runs:
        return "the original does not run", None
    is_half = bool(re.search(r"float16|to=1[06]\b", sample["before"]))
    verdict = "compared"
    for (feed, wanted), got in zip(runs, runtime.run(after, [feed for feed, _ in runs]), strict=True):
        if not (fault := mismatch(wanted, got, is_half)):
            continue
        # Some of its kernels cancel badly, as LRN's running sum does. ONNX's own evaluator then decides.
        if not (fault.startswith("results differ") and agree_in_reference(before, after, feed, is_half)):
            return "wrong", f"{fault}\n{sample['before']}{sample['after']}"
        verdict = "only ONNX Runtime's rounding differs"
    return verdict, None


@pytest.mark.parametrize("name", NAMES)
def test_samples_agree_with_onnx_runtime(graft, runtime, name):
    count = max(COUNT, 120) if name in SELDOM_RUN else COUNT
    flags = ["--passes", name, *FLAGS.get(name, []), "--seed", SEED, "-n", count, "--samples", count]
    result = graft("check", "--json", *flags, status=None)
    assert result.stdout, result.stderr
    (entry,) = [entry for entry in json.loads(result.stdout)["passes"] if entry["pass"] == name]
    verdicts = [verdict_on(runtime, sample) for sample in entry["samples"]]
    counts = collections.Counter(verdict for verdict, _ in verdicts)
    print(f"\n{name}: {dict(counts)}")
    faults = [fault for _, fault in verdicts if fault]
    assert not faults, "\n".join(faults)
    assert counts["compared"] >= FEWEST_COMPARED, counts


def test_the_lists_name_passes():
    assert {*LEFT_OUT, *SELDOM_RUN, *FLAGS} <= {entry["name"] for entry in PASSES}


@pytest.mark.parametrize(
    ("node", "fault"),
    [("Sub(b, a)", "results differ"), ("Sum<odd=1>(a, b)", "does not load"), ("Sub(a, b)", None)],
)
def test_a_wrong_sample_is_caught(runtime, node, fault):
    text = '<ir_version: 10, opset_import: ["" : 21]> g (float[N] a, float[N] b) => (float[N] y) {{ y = {} }}'
    verdict, found = verdict_on(runtime, {"before": text.format("Sub(a, b)"), "after": text.format(node)})
    assert found.startswith(fault) if fault else verdict == "compared"
