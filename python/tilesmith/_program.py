"""Runs the tilesmith program, so that nothing in a search can bring the interpreter down."""

import codecs
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
import tty
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ._native import InputError, JobError

PROGRAM = Path(__file__).parent / "bin" / "tilesmith"
PREFIX = re.compile(r"(?:^|\r\x1b\[J)tilesmith: ", re.MULTILINE)
# With its indented details, which have the card's name before them if there are several.
NO_WINNER = re.compile(r"^.*: no winner: .*(?:\n(?:\S+ )?  .*)*", re.MULTILINE)
REDRAWING = re.compile(r"\r|\x1b\[\d*[AJ]")
MOST_CAUSES = 3

StrPath = str | os.PathLike[str]


def environment() -> dict[str, str]:
    """Tells the program of NVIDIA's wheels, and of the Python that is to run references."""
    libraries = [str(each) for folder in sys.path for each in Path(folder).glob("nvidia/*/lib")]
    return {
        "TILESMITH_CUDA_LIBRARIES": ":".join(libraries),
        "TILESMITH_PYTHON": sys.executable,
        **os.environ,
    }


def database(path: StrPath | None) -> str:
    return os.environ.get("TILESMITH_DB") or "tilesmith.db" if path is None else os.fspath(path)


def text(value: object) -> str:
    """A value as the command line spells it."""
    if isinstance(value, type) or "dtype" in type(value).__name__.lower():
        name = getattr(value, "__name__", str(value)).removeprefix("torch.")
        return re.sub(r"^(?:(b?f)loat|(i)nt|(u)int)(?=\d+$)", r"\1\2\3", name)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{', '.join(map(text, value))}]"
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def words(fields: Mapping[str, object]) -> list[str]:
    return [f"{name}={text(value)}" for name, value in fields.items()]


def flags(**options: object) -> list[str]:
    given = {name: value for name, value in options.items() if value is not None}
    return [f"--{name.replace('_', '-')}={text(value)}" for name, value in given.items()]


def open_log(shown: bool) -> tuple[int, int]:
    """The two ends of the program's standard error. On a terminal, it redraws its progress."""
    if not (shown and sys.stderr.isatty()):
        return os.pipe()
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    termios.tcsetwinsize(theirs, shutil.get_terminal_size()[::-1])
    return ours, theirs


def read_log(descriptor: int, shown: bool) -> str:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    pieces: list[str] = []
    while True:
        try:
            data = os.read(descriptor, 1 << 16)
        except OSError:  # How a pseudo-terminal ends.
            data = b""
        if not data:
            return "".join(pieces)
        pieces.append(decoder.decode(data))
        if shown:
            print(pieces[-1], end="", file=sys.stderr, flush=True)


def run(
    arguments: Sequence[str],
    *,
    shown: bool = False,
    variables: Mapping[str, str] | None = None,
    may_be_empty: bool = False,
) -> tuple[str, list[str]]:
    """Returns its standard output and its messages. If `shown`, its log goes to sys.stderr."""
    ours, theirs = open_log(shown)
    with tempfile.TemporaryFile() as output, open(ours, "rb"):
        with open(theirs, "wb"):
            process = subprocess.Popen(
                [PROGRAM, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=theirs,
                env={**environment(), **(variables or {}), "TILESMITH_PARENT": str(os.getpid())},
            )
        with process:
            try:
                log = read_log(ours, shown)
            except BaseException:
                # It stores what it has finished, and then ends.
                process.send_signal(signal.SIGINT)
                read_log(ours, shown)
                process.wait()
                raise
        messages = [message.strip() for message in PREFIX.split(log)[1:]]
        output.seek(0)
        printed = output.read().decode(errors="replace")
    # A query that matches nothing prints its empty list, and then fails.
    if process.returncode == 0 or (may_be_empty and printed == "[]\n"):
        return printed, messages
    if process.returncode == -signal.SIGINT:
        raise KeyboardInterrupt
    if process.returncode < 0:
        raise JobError(f"tilesmith was ended: {signal.strsignal(-process.returncode)}")
    message = messages[-1] if messages else log
    if process.returncode == 2:
        raise InputError(message)
    raise JobError("\n".join([message, *NO_WINNER.findall(REDRAWING.sub("", log))[:MOST_CAUSES]]))


def warn(messages: Iterable[str]) -> None:
    """For a public function, whose caller gets the blame."""
    for message in messages:
        warnings.warn(message, stacklevel=3)
