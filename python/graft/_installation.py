"""Where the bundled program and the runtimes are."""

import os
from importlib.machinery import PathFinder
from pathlib import Path

PREFIX = Path(__file__).with_name("prefix")
PROGRAM = PREFIX / "bin/graft"

# For each variable: the package, and the library within its folder.
RUNTIMES = {
    "GRAFT_ONNXRUNTIME": ("onnxruntime", "capi/libonnxruntime.so*"),
    "GRAFT_OPENVINO": ("openvino", "libs/libopenvino_c.so*"),
}


def name_runtimes() -> None:
    """Points graft at the runtimes of this environment. Importing them would take longer than most commands do."""
    for variable, (package, pattern) in RUNTIMES.items():
        spec = None if os.environ.get(variable) else PathFinder.find_spec(package)
        libraries = sorted(Path(spec.origin).parent.glob(pattern)) if spec and spec.origin else []
        if libraries:
            os.environ[variable] = str(libraries[0])
