"""Calls a database's kernels on arrays."""

from collections.abc import Iterable, Iterator
from typing import Any

from . import _native
from ._frameworks import HOST, Host, framework_of
from ._native import Call, InputError, NoKernel, View
from ._program import StrPath, database, warn, words

MOST_PREPARED = 4096


class Operation:
    """An operation's stored kernels. Call it with an array for each buffer, by name."""

    def __init__(self, backends: list[_native.StoredKernels]) -> None:
        self.name = backends[0].name
        self.buffers = backends[0].buffers
        """Whether each buffer is written."""
        self._backends = {each.backend: each for each in backends}
        self._prepared: dict[object, Call] = {}

    def __repr__(self) -> str:
        return f"<{self.name}({', '.join(self.buffers)}) for {', '.join(self._backends)}>"

    def __call__(self, /, **arguments: object) -> None:
        """Enqueues the call on the current stream. Keywords that name no buffer set fields."""
        outputs = [arguments.get(name) for name, written in self.buffers.items() if written]
        framework, views = self._views(arguments)
        index = views[0].device[1]
        with framework.on_device(index):
            call = self._prepare(views, arguments)
            size = call.workspace_bytes
            workspace = framework.allocate(size, index) if size else None
            address = View("", framework.exported(workspace), True).address if size else 0
            call.run([view.address for view in views], address, framework.stream(index))
        for array in outputs:
            framework_of(array).note_write(array)

    def choose(self, /, **arguments: object) -> dict[str, Any]:
        """The fields of this call, and its `match` and `variant` if the arrays are aligned."""
        framework, views = self._views(arguments)
        with framework.on_device(views[0].device[1]):
            call = self._prepare(views, arguments)
        return {**call.problem, "match": call.match, "variant": call.variant}

    def _views(self, arguments: dict[str, object]) -> tuple[Host, list[View]]:
        """Takes the arrays out of `arguments`."""
        views, frameworks = [], set()
        for name, written in self.buffers.items():
            if name not in arguments:
                raise InputError(f"{name} is missing; {self.name} takes {', '.join(self.buffers)}")
            array = arguments.pop(name)
            frameworks.add(framework := framework_of(array))
            views.append(View(name, framework.exported(array), written))
        device = views[0].device
        if any(view.device != device for view in views):
            raise InputError("the arrays are on different devices")
        if device[0] == "host":
            return HOST, views
        if len(frameworks) > 1 or framework is HOST:
            raise InputError("arrays on a GPU must be all PyTorch's or all CuPy's")
        return framework, views

    def _prepare(self, views: list[View], fields: dict[str, object]) -> Call:
        device, settings = views[0].device, words(fields)
        key = (device, *[view.layout for view in views], *settings)
        call = self._prepared.get(key)
        if call is None:
            if device[0] not in self._backends:
                tuned = " and ".join(self._backends)
                raise NoKernel(f"the arrays are on {device[0]}; {self.name} was tuned on {tuned}")
            if len(self._prepared) >= MOST_PREPARED:
                self._prepared.clear()
            call = self._prepared[key] = self._backends[device[0]].prepare(settings, views)
        return call


class Kernels:
    """A database's operations, as attributes. Iterating gives their names."""

    def __init__(self, operations: Iterable[Operation]) -> None:
        vars(self).update({operation.name: operation for operation in operations})

    def __getattr__(self, name: str) -> Operation:
        raise AttributeError(f"there is no winner for {name}, only for: {', '.join(self)}")

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __repr__(self) -> str:
        return f"Kernels({list(vars(self).values())})"


def load(
    db: StrPath | None = None, *, timing: str | None = None, objective: str | None = None
) -> Kernels:
    """Reads every operation that has a current winner. It needs no compiler."""
    stored, messages = _native.load(database(db), timing or "", objective or "")
    warn(messages)
    names = dict.fromkeys(each.name for each in stored)
    return Kernels(Operation([each for each in stored if each.name == name]) for name in names)
