"""graft's own declarations of the runtimes' C interfaces, held against the real headers by the compiler."""

import os
import subprocess
from pathlib import Path

import pytest

from conftest import ROOT, package_folder

PRELUDE = """
#include <graft/dtype.h>
#include <stddef.h>
#define HOLDS(...) _Static_assert(__VA_ARGS__, #__VA_ARGS__);
#define IS(expression, ...) HOLDS(__builtin_types_compatible_p(__typeof__(expression), __VA_ARGS__))
"""

ONNXRUNTIME = """
#include <onnxruntime_c_api.h>
#define ENTRY(table, place, result, name, ...) \\
    HOLDS(offsetof(table, name) == place * sizeof(void *)) IS(((table *)0)->name, result (*)(__VA_ARGS__))
#define FUNCTION(...) ENTRY(OrtApi, __VA_ARGS__)
#define BASE_FUNCTION(...) ENTRY(OrtApiBase, __VA_ARGS__)
#define CONSTANT(name, number) HOLDS(name == number)
#define ELEMENT_TYPE(dtype, name, number) HOLDS(ONNX_TENSOR_ELEMENT_DATA_TYPE_##name == number)
#if ORT_API_VERSION == 24
/* This header ends before the last type. test_runtimes.py tries every number on the library itself. */
enum { ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E8M0 = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2 + 1 };
#endif
ORT_FUNCTIONS(FUNCTION) ORT_BASE_FUNCTIONS(BASE_FUNCTION) ORT_CONSTANTS(CONSTANT) ORT_ELEMENT_TYPES(ELEMENT_TYPE)
IS(&OrtGetApiBase, const OrtApiBase *(*)(void))
IS(GraphOptimizationLevel, unsigned) IS(ONNXTensorElementDataType, unsigned)
IS(ONNXType, unsigned) IS(OrtLoggingLevel, unsigned)
"""

OPENVINO = """
#include <openvino/c/openvino.h>
#define FUNCTION(result, name, ...) IS(&ov_##name, result (*)(__VA_ARGS__))
#define ELEMENT_TYPE(dtype, name, number) HOLDS(name == number)
#define DECLARE(type, name) type name;
struct shape { OV_SHAPE_FIELDS(DECLARE) };
struct version { OV_VERSION_FIELDS(DECLARE) };
#define FIELD(kind, type, name) IS(((ov_##kind##_t *)0)->name, type) \\
    HOLDS(offsetof(ov_##kind##_t, name) == offsetof(struct kind, name) && sizeof(ov_##kind##_t) == sizeof(struct kind))
#define SHAPE_FIELD(...) FIELD(shape, __VA_ARGS__)
#define VERSION_FIELD(...) FIELD(version, __VA_ARGS__)
OV_FUNCTIONS(FUNCTION) OV_ELEMENT_TYPES(ELEMENT_TYPE) OV_SHAPE_FIELDS(SHAPE_FIELD) OV_VERSION_FIELDS(VERSION_FIELD)
#define CONSTANT(name, number) HOLDS(name == number)
OV_CONSTANTS(CONSTANT) HOLDS(OK == 0) IS(ov_status_e, int) IS(ov_element_type_e, unsigned)
"""


def onnxruntime_headers():
    prefix = Path(os.environ.get("ONNXRUNTIME_PREFIX", ROOT / "build-check/onnxruntime"))
    headers = sorted(prefix.glob("include/**/onnxruntime_c_api.h"))
    assert headers, f"{prefix} lacks ONNX Runtime's header: run `scripts/check oracle`, or set ONNXRUNTIME_PREFIX"
    return headers[0].parent


RUNTIMES = {
    "onnxruntime": (ONNXRUNTIME, onnxruntime_headers),
    "openvino": (OPENVINO, lambda: package_folder("openvino") / "include"),
}


def complaints(runtime, edit=("", "")):
    checks, headers = RUNTIMES[runtime]
    lists = (ROOT / "plugins/runtimes" / runtime / "api.h").read_text()
    assert edit[0] in lists
    command = ["cc", "-std=c11", "-fsyntax-only", "-I", ROOT / "include", "-isystem", headers(), "-xc", "-"]
    result = subprocess.run(command, input=PRELUDE + lists.replace(*edit) + checks, capture_output=True, text=True)
    return result.stderr if result.returncode else ""


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_declarations_match(runtime):
    assert complaints(runtime) == ""


@pytest.mark.parametrize(
    ("runtime", "edit"),
    [
        ("onnxruntime", ("X(192,", "X(193,")),
        ("onnxruntime", ("HasValue, const OrtValue *, int *", "HasValue, const OrtValue *, size_t *")),
        ("onnxruntime", ("UINT2, 24", "UINT2, 25")),
        ("openvino", ("U8, 16", "U8, 15")),
        ("openvino", ("X(int64_t, rank)", "X(int, rank)")),
        ("openvino", ("X(void, model_free", "X(int, model_free")),
    ],
)
def test_a_wrong_declaration_is_noticed(runtime, edit):
    assert "static assertion failed" in complaints(runtime, edit)
