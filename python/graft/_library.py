"""libgraft and the program, through cffi. The build makes `_declarations` from the C headers."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from typing import Any

from ._declarations import ffi as ffi
from ._errors import BY_STATUS
from ._installation import PREFIX

Pointer = Any
AnyPath = str | os.PathLike[str]

# The module finds libgraft already loaded, and gives its functions too.
ffi.dlopen(str(PREFIX / "lib/libgraft.so.1"), ffi.RTLD_NODELETE)
lib = ffi.dlopen(str(PREFIX / "lib/graft-1/modules/python.so"))
NULL = ffi.NULL


def encode(text: AnyPath) -> bytes:
    encoded = text.encode(errors="surrogateescape") if isinstance(text, str) else os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a NUL")
    return encoded


def decode(text: Pointer) -> str:
    """A name that is not UTF-8 encodes to the same bytes again."""
    return ffi.string(text).decode(errors="surrogateescape")


def decode_string(string: Pointer) -> str:
    """For a graft_string, which may hold NULs."""
    return ffi.unpack(string.data, string.size).decode(errors="surrogateescape") if string.size else ""


def strings_of(items: list[str | bytes]) -> tuple[Pointer, list[Pointer]]:
    """An array of graft_string, and the buffers that must be kept while it is used."""
    encoded = [item.encode(errors="surrogateescape") if isinstance(item, str) else item for item in items]
    buffers = [ffi.new("char[]", item) for item in encoded]
    return ffi.new("graft_string[]", [(buffer, len(buffer) - 1) for buffer in buffers]), buffers


def unpack(items: Pointer) -> list[Any]:
    """For graft_ints and graft_floats."""
    return ffi.unpack(items.items, items.count) if items.count else []


def indexed(function: Callable[[Pointer, int], Pointer], owner: Pointer) -> Iterator[Pointer]:
    """The results of a function that gives NULL past the last."""
    for index in count():
        if not (item := function(owner, index)):
            return
        yield item


def linked(first: Pointer, following: Callable[[Pointer], Pointer]) -> Iterator[Pointer]:
    while first:
        yield first
        first = following(first)


@cache
def field_type(struct: str, name: str) -> Pointer:
    return dict(ffi.typeof(struct).fields)[name].type


def callback_type(function: Pointer) -> Pointer:
    """Of the one function that this one takes."""
    return next(each for each in ffi.typeof(function).args if each.kind == "function")


def verbatim(text: str) -> tuple[bytes, Pointer]:
    """The last arguments of a function like printf."""
    return b"%s", ffi.new("char[]", text.replace("\0", "\\0").encode(errors="backslashreplace"))


def checked(function: Callable[..., Pointer], *arguments: object) -> Pointer:
    """Calls a function whose last parameter is the error, and raises that."""
    error = ffi.new("graft_error **")
    if result := function(*arguments, error):
        return result
    kind, message = BY_STATUS[lib.graft_error_status(error[0])], ffi.string(lib.graft_error_message(error[0]))
    lib.graft_error_free(error[0])
    raise kind(message.decode(errors="replace"))


__version__: str = decode(lib.graft_version())
