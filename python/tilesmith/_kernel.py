"""A kernel that is described by Python values. It is written out as a kernel file."""

import contextlib
import dataclasses
import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._definition import definition
from ._native import InputError
from ._program import text
from ._reference import by_output, wanted

Formula = int | str
Extent = Formula | Sequence[Formula]

BUFFER_KEYS = ("fill", "tolerance", "written", "order", "unchecked")
STEP_KEYS = ("variables", "cooperative", "cluster", "overlap")
BANNER = "# Written by tilesmith.Kernel, which replaces this folder's files.\n"


@dataclasses.dataclass(frozen=True)
class Array:
    """An array of any size, as in Array("f32", ["height", "width"]). Inputs are random."""

    type: object
    """A name such as "f32", or NumPy's or PyTorch's type."""
    shape: Extent
    fill: object = None
    """As in a kernel file: a value, or {"uniform": [0, 255]}. It makes an output an input too."""
    _: dataclasses.KW_ONLY
    tolerance: object = None
    """An output's own. This and the next three are as in a kernel file."""
    written: str | None = None
    order: object = None
    unchecked: bool | str | None = None


def listed(extent: Extent) -> list[Formula]:
    return [extent] if isinstance(extent, int | str) else list(extent)


def type_of(name: str, value: Any) -> str:
    if not hasattr(value, "dtype"):
        if isinstance(value, int | float):
            return "f32" if isinstance(value, float) else "i32"
    elif re.fullmatch(r"(float|int|uint)(8|16|32|64)|complex(64|128)", str(value.dtype)):
        return text(value.dtype)
    raise InputError(f"{name} must be a number, a NumPy array of numbers or a tilesmith.Array")


def layout(type: str, shape: Sequence[Formula]) -> dict[str, object]:
    *leading, columns = shape
    rows = {"rows": " * ".join(f"({axis})" for axis in leading)} if leading else {}
    return {"type": type, **rows, "columns": columns}


def plain(value: Any) -> Any:
    """For JSON: paths, ranges and NumPy's values."""
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    if callable(value) or not (hasattr(value, "tolist") or isinstance(value, Iterable)):
        raise InputError(f"expected a number, a list or an expression in a string, not {value!r}")
    return value.tolist() if hasattr(value, "tolist") else list(value)


class Kernel:
    """A kernel's source, parameters, launch and arrays, for `tilesmith.tune`.

    `arguments` are the kernel's own, in order. An integer that an Array's shape names is a size.
    A list or a dict is an argument as a kernel file spells it, such as a struct. `buffers` has the
    arrays that only those or `variables` name. `source` is CUDA text, or a pathlib.Path. `keys` are
    any other keys of a kernel file, or of its launch.
    """

    def __init__(
        self,
        launch: str,
        source: str | os.PathLike[str],
        *,
        arguments: Mapping[str, object],
        outputs: str | Sequence[str],
        parameters: Mapping[str, Sequence[object]],
        grid: Extent,
        block: Extent,
        shared_bytes: Formula = 0,
        reference: Callable[..., object] | None = None,
        name: str | None = None,
        buffers: Mapping[str, object] | None = None,
        **keys: Any,
    ) -> None:
        self.name = name or launch.split("<")[0].split("::")[-1]
        if not (self.name.isidentifier() and self.name.isascii()):
            raise InputError(f"'{self.name}' cannot name an operation; give a `name`")
        self.sizes: dict[str, object] = dict(keys.pop("sizes", {}))
        """To tune for. In the kernel file, they would make other sizes' winners stale."""
        self._reference = reference
        self._outputs = [outputs] if isinstance(outputs, str) else list(outputs)
        self._shapes: dict[str, list[Formula]] = {}
        self._files: dict[str, bytes] = {}
        step = {key: keys.pop(key) for key in STEP_KEYS if key in keys}
        self._manifest: dict[str, Any] = {"name": self.name, "template": source, **keys}
        self._manifest["parameters"] = dict(parameters)
        if isinstance(source, str):
            self._manifest["template"] = f"{self.name}.cu"
            self._files[f"{self.name}.cu"] = source.encode()
        self._add_buffers({**arguments, **(buffers or {})})
        passed = [self._pass(name, value) for name, value in arguments.items()]
        self._manifest["sizes"] = list(self.sizes)
        step |= {"launch": launch, "grid": grid, "block": block, "shared_bytes": shared_bytes}
        self._manifest["steps"] = [{**step, "arguments": passed}]
        if reference is not None:
            self._manifest["reference"] = {"python": "reference.py:reference"}

    def _section(self, key: str) -> Any:
        self._manifest[key] = dict(self._manifest.get(key, {}))
        return self._manifest[key]

    def _add_buffers(self, arguments: Mapping[str, Any]) -> None:
        for name, value in arguments.items():
            if isinstance(value, Array):
                shape, kind = listed(value.shape), text(value.type)
                keys = {k: getattr(value, k) for k in BUFFER_KEYS if getattr(value, k) is not None}
                if not shape:
                    raise InputError(f"{name} needs an axis: give a single value the shape [1]")
            elif getattr(value, "ndim", 0) > 0:
                import numpy

                shape, kind = list(value.shape), type_of(name, value)
                file = f"argument_{len(self._files)}.npy"
                numpy.save(contents := io.BytesIO(), value)
                self._files[file], keys = contents.getvalue(), {"fill": {"file": file}}
            else:
                continue
            self._shapes[name] = shape
            buffer = {**layout(kind, shape), "output": name in self._outputs, **keys}
            self._section("buffers")[name] = buffer
        for name in self._outputs:
            if name not in self._shapes:
                raise InputError(f"the output {name} is not an array among the arguments")

    def _pass(self, name: str, value: object) -> object:
        """Declares a number, and returns what stands for the argument in the step."""
        if value is None or isinstance(value, list | dict):
            return value
        if name in self._shapes:
            return name
        kind = type_of(name, value)
        number = int(value) if isinstance(value, bool) else value
        if name in re.findall(r"\w+", text(self._shapes.values())):
            self.sizes[name] = number
            return {kind: name}
        self._section("arguments")[name] = {"type": kind, "default": number}
        if self._reference is not None and not wanted(self._reference, {name: None}):
            # The reference would give the same answer for any other value.
            requires = listed(self._manifest.get("requires", []))
            self._manifest["requires"] = [*requires, f"{name} == {text(number)}"]
        return name

    def _write_reference(self) -> None:
        # An edit of the function, or of what it now uses, must make the results stale.
        digest = hashlib.sha256(definition(self._reference).encode()).hexdigest()
        self._files["reference.py"] = (
            f"# The function had the hash {digest[:16]}.\n"
            "from tilesmith._callback import ask as reference\n"
        ).encode()

    def _answer(self, values: dict[str, Any]) -> object:
        assert self._reference is not None
        for name, shape in self._shapes.items():
            if name in values and len(shape) > 2:
                leading = [values.get(a, -1) if isinstance(a, str) else a for a in shape[:-1]]
                values[name] = values[name].reshape(*leading, *values[name].shape[1:])
        answer = self._reference(**wanted(self._reference, values))
        buffers = self._manifest["buffers"]
        return by_output(
            answer, [y for y in self._outputs if buffers[y].get("unchecked") is not True]
        )

    @contextlib.contextmanager
    def staged(self, database: str) -> Iterator[tuple[Path, dict[str, str]]]:
        """Writes its files beside the database, and answers for the reference meanwhile.

        Gives the kernel file, and the variables that the program needs.
        """
        from ._callback import answering

        if self._reference is not None:
            self._write_reference()
        manifest = json.dumps(self._manifest, indent=2, default=plain, ensure_ascii=False)
        folder = Path(f"{database}.kernels", self.name).absolute()
        folder.parent.mkdir(exist_ok=True)
        folder.mkdir(exist_ok=True)
        for name, contents in {**self._files, "kernel.yaml": (BANNER + manifest).encode()}.items():
            # Another process may be tuning the same kernel.
            (draft := folder / f"{name}.{os.getpid()}").write_bytes(contents)
            draft.replace(folder / name)
        with answering(self._answer) as variables:
            yield folder / "kernel.yaml", variables
