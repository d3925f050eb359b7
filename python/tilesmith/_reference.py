"""Runs a manifest's Python reference for a worker. The program has a copy of this file inside.

Each message on the socket has its length before it. A request is a line of JSON and then the
inputs' bytes. The reply is "+" and the outputs' bytes, or "-" and what went wrong. A request
that names no outputs only loads the function, and lists the files whose edits are noticed.
"""

import ctypes
import functools
import inspect
import json
import math
import os
import runpy
import signal
import struct
import sys
import traceback
from collections.abc import Callable, Mapping
from typing import Any

LENGTH = struct.Struct("=I")
PR_SET_PDEATHSIG = 1
LIBRARIES = ("<frozen ", os.path.dirname(os.__file__) + os.sep)

counted: set[str] = set()


def is_installed(file: str) -> bool:
    return file.startswith(LIBRARIES) or "/site-packages/" in file or "/dist-packages/" in file


def refuse_uncounted(event: str, arguments: tuple[Any, ...]) -> None:
    """Refuses to run a module of the user's whose edits would leave results current."""
    file = getattr(arguments[0], "co_filename", "") if event == "exec" else ""
    if not file.endswith(".py") or is_installed(file) or os.path.realpath(file) in counted:
        return
    # A build tree has our own package outside site-packages.
    if os.path.dirname(file) in getattr(sys.modules.get("tilesmith"), "__path__", ()):
        return
    # What an installed library imports is a part of it. The standard one only does as it is asked.
    callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
    importer = next(
        (each for each in callers if "-packages/" in each or not is_installed(each)), ""
    )
    if os.path.realpath(importer) in counted and not is_installed(importer):
        raise ImportError(
            f"an edit of {file} would go unnoticed: import it from the reference's folder, "
            "or from one in PYTHONPATH"
        )


def wanted(function: Callable[..., object], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that the function has a parameter for."""
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {name: value for name, value in values.items() if takes_all or name in parameters}


def by_output(answer: object, names: list[str]) -> dict[str, Any]:
    """A reference returns its one output, or a tuple or a dict of them all."""
    import numpy

    if not isinstance(answer, Mapping):
        several = answer if isinstance(answer, tuple) else (answer,)
        answer = dict(zip(names, several, strict=True)) if len(several) == len(names) else {}
    arrays = {name: numpy.asarray(each) for name, each in answer.items()}
    if set(arrays) != set(names) or any(each.dtype.kind not in "biuf" for each in arrays.values()):
        raise ValueError(f"the reference must return real numbers for {' and '.join(names)}")
    return arrays


def describe(error: BaseException) -> str:
    """On one line, with the innermost place outside tilesmith and NumPy."""
    places = [
        f"{frame.filename}:{frame.lineno}: "
        for frame in traceback.extract_tb(error.__traceback__)
        if not any(part in frame.filename for part in ("/tilesmith/_", "/numpy/", "<str", "<froz"))
    ]
    kind = "" if type(error).__module__ == "tilesmith" else f"{type(error).__name__}: "
    return "".join([*places[-1:], kind, str(error)])


@functools.cache
def load(path: str, name: str) -> Any:
    sys.path.insert(0, os.path.dirname(path))
    definitions = runpy.run_path(path)
    if name not in definitions:
        raise NameError(f"{path} does not define {name}")
    return definitions[name]


def numpy_type(name: str) -> str:
    return f"{name[0]}{int(name[1:]) // 8}"


def output_bytes(output: Mapping[str, Any], array: Any) -> bytes:
    name, shape = output["name"], tuple(output["shape"])
    is_turned = array.ndim == len(shape) == 2 and 1 not in shape and array.shape != shape
    if array.size != math.prod(shape) or is_turned:
        raise ValueError(f"{name} has the shape {shape}, but its answer has {array.shape}")
    return bytes(array.astype(numpy_type(output["type"])).tobytes())


def answer(request: bytes) -> bytes:
    import numpy

    start = request.index(b"\n") + 1
    call = json.loads(request[:start])
    counted.update(map(os.path.realpath, call.get("counted", ())))
    function = load(*call["reference"].rsplit(":", 1))
    if "outputs" not in call:
        return b""
    values = call["fields"]
    for each in call["inputs"]:
        count = math.prod(each["shape"])
        array = numpy.frombuffer(request, numpy_type(each["type"]), count, start)
        values[each["name"]] = array.reshape(each["shape"]).copy()
        start += array.nbytes
    names = [output["name"] for output in call["outputs"]]
    answers = by_output(function(**wanted(function, values)), names)
    return b"".join(output_bytes(output, answers[output["name"]]) for output in call["outputs"])


def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    sys.dont_write_bytecode = True
    sys.addaudithook(refuse_uncounted)
    with open(os.dup(0), "rb") as requests, open(os.dup(0), "wb") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        while length := requests.read(LENGTH.size):
            request = requests.read(*LENGTH.unpack(length))
            try:
                reply = b"+" + answer(request)
            except Exception as error:
                reply = b"-" + describe(error).encode(errors="replace")
            sys.stdout.flush()
            replies.write(LENGTH.pack(len(reply)) + reply)
            replies.flush()


if __name__ == "__main__":
    main()
