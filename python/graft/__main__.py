"""The `graft` command: runs the bundled program, inside this interpreter if it may meet a plugin in Python."""

import os
import re
import signal
import sys
from pathlib import Path

from ._installation import PROGRAM, name_runtimes


def may_name_plugins(arguments: list[str]) -> bool:
    """Whether there may be a plugin path. A pipeline's file can name one, and only the program reads those."""
    flags = r"--plugin-path|\0(-\w*p\0|--pipeline[=\0])[^\0]*[./]"
    return bool(os.environ.get("GRAFT_PLUGIN_PATH") or re.search(flags, "\0".join(arguments)))


def main() -> None:
    name_runtimes()
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # `graft new` writes the command's folder into a Makefile.
    command = Path(sys.executable).with_name("graft") if __name__ == "__main__" else sys.argv[0]
    arguments = [str(command), *sys.argv[1:]]
    if not may_name_plugins(arguments):
        os.execv(PROGRAM, arguments)

    from ._command import run_program

    sys.exit(run_program(arguments))


if __name__ == "__main__":
    main()
