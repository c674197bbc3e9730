"""The `graft` command: hands the process over to the bundled program."""

import os
import signal
import sys
from importlib.machinery import PathFinder
from pathlib import Path

from ._abi import PREFIX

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


def main() -> None:
    name_runtimes()
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PREFIX / "bin/graft", ["graft", *sys.argv[1:]])


if __name__ == "__main__":
    main()
