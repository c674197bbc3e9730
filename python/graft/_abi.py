"""The part of libgraft's ABI that `graft.run` calls."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, BinaryIO

PREFIX = Path(__file__).with_name("prefix")


class Error(Exception):
    """The base of what graft raises."""


class ModelError(Error):
    """The model could not be read, rewritten or written."""


class UsageError(Error):
    """The pipeline, an option or a plugin path is wrong."""


class VerificationError(Error):
    """With `verify`, a rewrite changed a result."""


BY_STATUS = {1: ModelError, 2: UsageError, 3: VerificationError}

handle, text, texts, error_out = c_void_p, c_char_p, POINTER(c_char_p), POINTER(c_void_p)
Write = ctypes.CFUNCTYPE(c_bool, c_void_p, c_size_t, c_void_p)
# The result's type, then the parameters'.
SIGNATURES: dict[str, list[Any]] = {
    "version": [text],
    "error_status": [c_int, handle],
    "error_message": [text, handle],
    "error_free": [None, handle],
    "pipeline_load": [handle, text, error_out],
    "pipeline_parse": [handle, text, text, error_out],
    "pipeline_enable": [None, handle, text, c_bool],
    "pipeline_set": [None, handle, text],
    "pipeline_keep": [None, handle, text],
    "pipeline_parameter": [None, handle, text],
    "pipeline_exact": [None, handle],
    "pipeline_target": [None, handle, text],
    "pipeline_free": [None, handle],
    "host_new": [handle, texts, handle, error_out],
    "host_warning": [text, handle, c_int],
    "host_free": [None, handle],
    "plan_new": [handle, handle, handle, error_out],
    "plan_free": [None, handle],
    "model_load": [handle, handle, text, text, error_out],
    "model_load_bytes": [handle, handle, text, c_size_t, text, text, error_out],
    "model_save": [c_bool, handle, text, text, texts, error_out],
    "model_write": [c_bool, handle, text, texts, Write, c_void_p, error_out],
    "model_trust_dim_names": [None, handle],
    "model_free": [None, handle],
    "run_new": [handle, handle, handle],
    "run_target": [c_bool, handle, text, text, error_out],
    "run_verify": [None, handle],
    "run_apply": [c_bool, handle, error_out],
    "run_report": [text, handle],
    "run_free": [None, handle],
}

lib = ctypes.CDLL(str(PREFIX / "lib/libgraft.so.1"))
for name, (result, *parameters) in SIGNATURES.items():
    function = getattr(lib, f"graft_{name}")
    function.restype, function.argtypes = result, parameters


def checked(function: Callable[..., int | None], *arguments: object) -> int:
    """Calls a function whose last parameter is the error, and raises that."""
    error = c_void_p()
    if result := function(*arguments, ctypes.byref(error)):
        return result
    kind, message = BY_STATUS[lib.graft_error_status(error)], lib.graft_error_message(error)
    lib.graft_error_free(error)
    raise kind(message.decode(errors="replace"))


def writer(file: BinaryIO) -> Any:
    def write(data: int, size: int, _: int | None) -> bool:
        # ctypes swallows what a callback raises and returns garbage, so a failure must become a failed write.
        try:
            return not size or file.write((ctypes.c_char * size).from_address(data)) == size
        except MemoryError:
            return False

    return Write(write)
