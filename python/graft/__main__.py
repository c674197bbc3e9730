"""The `graft` command: hands the process over to the bundled program."""

import os
import signal
import sys

from ._abi import PREFIX


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PREFIX / "bin/graft", ["graft", *sys.argv[1:]])


if __name__ == "__main__":
    main()
