"""The samples of a run: arrays, or the files that --data takes."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import ModelError, UsageError
from ._installation import name_runtimes
from ._library import NULL, AnyPath, Pointer, callback_type, decode, encode, ffi, field_type, indexed, lib, verbatim
from ._session import Session

Sample = Mapping[str, Any] | Any
Samples = AnyPath | Sample | Iterable[Sample]


class Feeder:
    """Hands the passes one sample at a time."""

    def __init__(self, session: Session, samples: Samples, model_path: AnyPath | None, runtime: str | None) -> None:
        self.session = session
        self.is_read = False
        self.items: Any
        if isinstance(samples, str | os.PathLike):
            self.items = []
            found = session.callback(
                callback_type(lib.binding_list_samples), lambda path: self.items.append(decode(path))
            )
            session.checked(lib.binding_list_samples, encode(samples), session.text(model_path), found)
        elif isinstance(samples, Mapping) or hasattr(samples, "__array__"):
            self.items = [samples]
        elif hasattr(samples, "__getitem__") and hasattr(samples, "__len__"):
            self.items = samples
        else:
            self.items = [_copied(sample) for sample in samples]
        if not len(self.items):
            raise UsageError("`samples` is empty")
        self.names = [f"samples[{index}]" for index in range(len(self.items))]
        if isinstance(samples, str | os.PathLike):
            self.names = self.items
        self.labels = session.texts(self.names)
        name_runtimes()
        self.descriptor = session.descriptor(
            "graft_samples",
            count=len(self.items),
            name=session.callback(field_type("graft_samples", "name"), self._name, self.labels[0]),
            read=session.callback(field_type("graft_samples", "read"), self._read),
            runtime=session.text(runtime),
        )

    def _name(self, _data: Pointer, index: int) -> Pointer:
        return self.labels[index]

    def _read(self, _data: Pointer, index: int, graph: Pointer, tensors: Pointer, error: Pointer) -> bool:
        self.is_read = True
        try:
            sample = self.items[index]
            if isinstance(sample, str | os.PathLike):
                return lib.binding_read_sample(graph, encode(sample), tensors, error)
            arrays = sample if isinstance(sample, Mapping) else {_sole_input(graph): sample}
            names = [ffi.new("char[]", encode(name)) for name in arrays]
            given = [_tensor_of(array) for array in arrays.values()]
            return lib.binding_take_sample(graph, self.labels[index], names, given, len(given), tensors, error)
        except BaseException as exception:
            self.session.report(exception)
            return lib.graft_error_set(error, lib.GRAFT_MODEL_FAILED, *verbatim(f"{self.names[index]}: {exception}"))


def _copied(sample: Sample) -> Sample:
    """A generator may fill one buffer again and again."""
    import numpy as np

    if isinstance(sample, Mapping):
        return {name: np.asarray(array).copy() for name, array in sample.items()}
    return sample if isinstance(sample, str | os.PathLike) else np.asarray(sample).copy()


def _sole_input(graph: Pointer) -> str:
    inputs = [each for each in indexed(lib.graft_graph_input, graph) if not lib.graft_value_stored(each)]
    if len(inputs) != 1:
        raise ModelError(f"the model has {len(inputs)} inputs, so a sample is a dict from their names to arrays")
    return decode(lib.graft_value_name(inputs[0]))


def _tensor_of(array: Any) -> Pointer:
    import numpy as np

    from ._arrays import Elements

    elements = Elements(np.asarray(array))
    tensor = lib.graft_tensor_new(elements.dtype, elements.shape, elements.dtype, elements.pointer)
    if tensor == NULL:
        raise ModelError("an array has too many axes, or does not fit in memory twice")
    return ffi.gc(tensor, lib.graft_tensor_release)
