"""Lets the tuner call a function of this interpreter, which no other process could import."""

import contextlib
import os
import secrets
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import Any

from ._native import JobError
from ._reference import describe

ADDRESS, KEY = "TILESMITH_CALLBACK", "TILESMITH_CALLBACK_KEY"


def ask(**values: object) -> Any:
    """The tuner's side."""
    if ADDRESS not in os.environ:
        raise JobError("this reference is a function of a Python program: tune the kernel there")
    with Client(os.environ[ADDRESS], authkey=os.environ[KEY].encode()) as connection:
        connection.send(values)
        answer, failure = connection.recv()
    if failure:
        raise JobError(failure)
    return answer


@contextlib.contextmanager
def answering(function: Callable[[dict[str, Any]], object]) -> Iterator[dict[str, str]]:
    """Answers `ask` from a thread. Gives the variables that lead to it."""
    key, done = secrets.token_hex(), threading.Event()
    path = os.pathsep.join(str(folder) for folder in sys.path if folder)

    def reply(connection: Connection, values: dict[str, Any]) -> None:
        with contextlib.suppress(OSError):
            try:
                connection.send((function(values), ""))
            except BaseException as error:
                connection.send((None, describe(error)))

    def serve(listener: Listener) -> None:
        while not done.is_set():
            # The tuner may end at any time.
            with contextlib.suppress(OSError, EOFError, AuthenticationError):
                # It closes when both threads have let go of it.
                connection = listener.accept()
                call = [connection, connection.recv()]
                threading.Thread(target=reply, args=call, daemon=True).start()
                # The caller hangs up once it has its answer, or has given up. So the function,
                # which may not be thread-safe, runs only beside calls that have overrun.
                connection.poll(None)

    with tempfile.TemporaryDirectory() as folder:
        address = os.path.join(folder, "socket")
        with Listener(address, "AF_UNIX", backlog=16, authkey=key.encode()) as listener:
            threading.Thread(target=serve, args=[listener], daemon=True).start()
            try:
                yield {ADDRESS: address, KEY: key, "PYTHONPATH": path}
            finally:
                done.set()
                Client(address).close()  # Ends its wait.
