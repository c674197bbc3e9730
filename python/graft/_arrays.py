"""Between tensors and NumPy's arrays."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import Decline, ModelError
from ._library import Pointer, decode, decode_string, ffi, lib, strings_of, unpack

# graft's names, where those of NumPy or ml_dtypes differ.
NUMPY_NAMES = {
    "float": "float32",
    "double": "float64",
    "string": "object",
    "float8e4m3fn": "float8_e4m3fn",
    "float8e4m3fnuz": "float8_e4m3fnuz",
    "float8e5m2": "float8_e5m2",
    "float8e5m2fnuz": "float8_e5m2fnuz",
    "float8e8m0": "float8_e8m0fnu",
    "float4e2m1": "float4_e2m1fn",
}
GRAFT_NAMES = {theirs: ours for ours, theirs in NUMPY_NAMES.items()}


@cache
def numpy_dtype(number: int) -> np.dtype[Any]:
    own = decode(lib.graft_dtype_name(number)) if lib.graft_dtype_name(number) else f"number {number}"
    name = NUMPY_NAMES.get(own, own)
    if name in np.sctypeDict:
        return np.dtype(name)
    import ml_dtypes

    if number >= lib.GRAFT_UINT1 or not hasattr(ml_dtypes, name):
        raise Decline(f"NumPy has no element type {own}")
    return np.dtype(getattr(ml_dtypes, name))


def graft_dtype(dtype: DTypeLike) -> int:
    return _graft_dtype(np.dtype(dtype))


@cache
def _graft_dtype(dtype: np.dtype[Any]) -> int:
    name = "string" if dtype.kind in "SUT" else GRAFT_NAMES.get(dtype.name, dtype.name)
    number = lib.graft_dtype_from_name(name.encode())
    if not number:
        raise TypeError(f"ONNX has no element type {dtype}")
    return number


class _Pinned:
    """The base of an array. No Python code runs when it dies, since that would swallow a KeyboardInterrupt."""

    def __init__(self, pin: Pointer, address: Pointer, size: int) -> None:
        self.pin = ffi.gc(pin, lib.graft_pin_free)
        read_only = (int(ffi.cast("uintptr_t", address)), True)
        self.__array_interface__ = {"version": 3, "typestr": "|u1", "shape": (size,), "data": read_only}


def array_of(tensor: Pointer) -> NDArray[Any]:
    """A read-only array, which stays valid after the tensor and its model are gone."""
    dtype = numpy_dtype(lib.graft_tensor_dtype(tensor))
    shape, count = unpack(lib.graft_tensor_shape(tensor)), lib.graft_tensor_count(tensor)
    if dtype.hasobject:
        strings = ffi.new("graft_string[]", count)
        if lib.graft_tensor_read(tensor, 0, count, lib.GRAFT_STRING, strings):
            array = np.array([decode_string(string) for string in strings], object).reshape(shape)
            array.flags.writeable = False
            return array
    elif pin := lib.graft_tensor_pin(tensor, address := ffi.new("const void **")):
        return np.asarray(_Pinned(pin, address[0], count * dtype.itemsize)).view(dtype).reshape(shape)
    raise ModelError(f"a constant of {count} elements cannot be read, or does not fit in memory")


class Elements:
    """An array as the arguments `shape`, `given` and `elements` of the ABI, which last as long as this does."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.extents = ffi.new("int64_t[]", array.shape)
        self.shape = (self.extents, array.ndim)
        self.dtype = graft_dtype(array.dtype)
        if self.dtype == lib.GRAFT_STRING:
            items = array.ravel().tolist()
            for item in items:
                if not isinstance(item, str | bytes):
                    raise TypeError(f"a tensor holds numbers or strings, not a {type(item).__name__}")
            self.pointer, self.buffers = strings_of(items)
        else:
            plain = np.require(array, numpy_dtype(self.dtype), ["C", "A"])
            self.pointer = ffi.from_buffer(plain.reshape(-1).view(np.uint8))
