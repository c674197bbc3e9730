"""Matrix products and convolutions at sizes that cross the edges of tiles and blocks, and that start threads."""

import os

import numpy as np
import onnx
import pytest

from conftest import run_graft, session
from nn_cases import Case


def case_of(op, *shapes, **attributes):
    rng = np.random.default_rng(0)
    return Case(op, 19, [rng.standard_normal(shape, "f") for shape in shapes], attributes)


CASES = [
    *(case_of("MatMul", (m, k), (k, n)) for m, k, n in [(1, 700, 333), (2, 3, 9), (9, 257, 17), (263, 513, 169)]),
    case_of("MatMul", (3, 1, 5, 33, 70), (2, 5, 70, 41)),
    case_of("MatMul", (7, 1, 40, 64), (7, 6, 64, 50)),
    case_of("MatMul", (300,), (4, 300, 23)),
    case_of("Gemm", (300, 70), (177, 300), (177,), transA=1, transB=1),
    case_of("Conv", (3, 37, 7, 7), (261, 37, 3, 3), (261,), pads=[1, 1, 1, 1]),
    case_of("Conv", (2, 70, 15, 13), (33, 70, 1, 1)),
    case_of("Conv", (2, 70, 15, 13), (33, 70, 1, 1), strides=[2, 3]),
    case_of("Conv", (2, 24, 29, 37), (24, 1, 5, 5), (24,), group=24, pads=[2, 0, 1, 3]),
    case_of("Conv", (2, 24, 19, 21), (18, 8, 3, 2), group=3, strides=[2, 1], dilations=[1, 4]),
    case_of("Conv", (1, 5, 9, 9), (7, 5, 3, 3), dilations=[12, 12], pads=[12, 12, 12, 12]),
    case_of("Conv", (1, 2, 9), (3, 2, 2), strides=[1 << 29], dilations=[1 << 29], pads=[1 << 29, 1 << 29]),
    case_of("Conv", (1, 2, 2000), (3, 2, 301), strides=[7]),
    case_of("Conv", (2, 3, 6, 9, 11), (10, 3, 2, 3, 3), pads=[1, 0, 1, 0, 1, 1], strides=[3, 1, 2]),
    case_of("ConvTranspose", (2, 40, 19, 18), (40, 9, 3, 3), (18,), group=2, strides=[2, 2], pads=[1, 0, 0, 1]),
]


def evaluate(case, folder, **options):
    onnx.save(case.model(), folder / "case.onnx")
    np.savez(folder / "feed.npz", **case.feeds())
    run_graft(
        "eval", folder / "case.onnx", "--input", folder / "feed.npz", "--out-dir", folder, "--format", "npy", **options
    )
    return np.load(folder / "output_0.npy")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_values_and_bits(case, tmp_path):
    ours = evaluate(case, tmp_path)
    np.testing.assert_allclose(ours, session(case.model()).run(None, case.feeds())[0], atol=2e-4, strict=True)

    one_processor = {min(os.sched_getaffinity(0))}
    alone = evaluate(case, tmp_path, preexec_fn=lambda: os.sched_setaffinity(0, one_processor))
    assert alone.tobytes() == ours.tobytes()

    # Doubles take the loop that every processor has, without fused multiply-adds.
    doubles = Case(case.op, case.opset, [x.astype("d") for x in case.inputs], case.attributes)
    assert evaluate(doubles, tmp_path).astype("f").tobytes() == ours.tobytes()


def test_terms_are_added_in_order(tmp_path):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((19, 600)), rng.standard_normal((600, 170))
    expected = sum(np.outer(a[:, k], b[k]) for k in range(600))
    assert evaluate(Case("MatMul", 19, [a, b]), tmp_path).tobytes() == expected.tobytes()
