"""The program inside the interpreter."""

import io
import os
import signal
import sys
import traceback
from pathlib import Path

from ._library import callback_type, encode, lib
from ._session import OWN_PATH, Session


class CommandSession(Session):
    """Has no caller to raise an exception to, so it prints the traceback."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: set[str] = set()

    def report(self, exception: BaseException) -> None:
        summary = traceback.TracebackException.from_exception(exception)
        summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(OWN_FRAMES)]
        # `graft check` runs into one mistake hundreds of times.
        place = f"{type(exception)} {summary.stack}"
        if place not in self.shown:
            self.shown.add(place)
            sys.stderr.write(printable("".join(summary.format())))

    def report_unloaded(self, exception: BaseException) -> None:
        self.report(exception)

    def note_import(self, path: str) -> None:
        lib.python_note_import(encode(path))


OWN_FRAMES = (f"{Path(__file__).parent}/", "<frozen runpy>")


def printable(text: str) -> str:
    """An exception may quote a model's names."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def run_program(arguments: list[str]) -> int:
    # The program ends on Ctrl-C as it does alone, wherever a pass is.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A worker ends without Python's own exit, which would flush what a pass has printed.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    session = CommandSession()
    fork = session.callback(callback_type(lib.python_attach), os.fork, failure=-1)
    lib.python_attach(session.plugin([]), session.text(OWN_PATH), fork)
    return lib.program_main(len(arguments), session.texts(arguments))
