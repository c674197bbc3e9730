"""Run one peer's quantizer on a model of pretrained.py: quantizers.py PEER INPUT OUTPUT

The last line printed is the CPU seconds spent, without Python's start and the imports of onnx and ONNX Runtime.
"""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path

import no_telemetry  # noqa: F401
import onnx
import onnxruntime  # noqa: F401

from pretrained import Feed, feeds_of


def ort_dynamic(source: Path, out: Path) -> None:
    from onnxruntime import quantization

    quantization.quantize_dynamic(source, out, per_channel=True)


def ort_static(source: Path, out: Path, tuned: bool, ranges: str = "MinMax") -> None:
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        remaining = iter(feeds_of(source, "calibration"))

        def get_next(self) -> Feed | None:
            return next(self.remaining, None)

    options = {"per_channel": True, "activation_type": quantization.QuantType.QUInt8} if tuned else {}
    if tuned and "input_ids" in feeds_of(source, "calibration")[0]:
        options |= {"op_types_to_quantize": ["MatMul"], "extra_options": {"MatMulConstBOnly": True}}
    method = quantization.CalibrationMethod[ranges]
    quantization.quantize_static(source, out, Reader(), calibrate_method=method, **options)


def ort_weights(source: Path, out: Path, bits: int) -> None:
    from onnxruntime.quantization import matmul_nbits_quantizer as nbits

    config = nbits.DefaultWeightOnlyQuantConfig(block_size=32, is_symmetric=False, accuracy_level=4, bits=bits)
    quantizer = nbits.MatMulNBitsQuantizer(str(source), bits=bits, algo_config=config)
    quantizer.process()
    quantizer.model.save_model_to_file(str(out))


def nncf_static(source: Path, out: Path) -> None:
    import nncf

    feeds = feeds_of(source, "calibration")
    kind = nncf.ModelType.TRANSFORMER if "input_ids" in feeds[0] else None
    onnx.save(nncf.quantize(onnx.load(source), nncf.Dataset(feeds), model_type=kind, subset_size=len(feeds)), out)


def nncf_weights(source: Path, out: Path) -> None:
    import nncf

    feeds = feeds_of(source, "calibration")
    model = onnx.version_converter.convert_version(onnx.load(source), 21)
    options = {"dataset": nncf.Dataset(feeds), "subset_size": len(feeds), "awq": True, "scale_estimation": True}
    onnx.save(nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT4_ASYM, group_size=32, **options), out)


PEERS: dict[str, Callable[[Path, Path], None]] = {
    "ort-dynamic": ort_dynamic,
    "ort-static": lambda source, out: ort_static(source, out, False),
    "ort-static-tuned": lambda source, out: ort_static(source, out, True),
    "ort-static-percentile": lambda source, out: ort_static(source, out, True, "Percentile"),
    "ort-int8-weights": lambda source, out: ort_weights(source, out, 8),
    "ort-int4": lambda source, out: ort_weights(source, out, 4),
    "nncf-static": nncf_static,
    "nncf-int4": nncf_weights,
}

if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in PEERS:
        raise SystemExit(f"{__doc__}\nPEER: {', '.join(PEERS)}")
    logging.disable(logging.WARNING)
    start = time.process_time()
    PEERS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
    print(time.process_time() - start)
