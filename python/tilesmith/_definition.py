"""What a function computes, as far as can be seen, in a text that every process agrees on."""

import contextlib
import functools
import hashlib
import inspect
import numbers
import types
from collections.abc import Hashable
from typing import Any


def parts_of(function: types.FunctionType) -> list[object]:
    try:
        # Unlike the code, it is the same in every version of Python.
        body: object = inspect.getsource(function.__code__)
    except OSError:
        body = function.__code__
    bound = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It has no value yet.
            bound.append(cell.cell_contents)
    # A list, a dict or an array may be a log or a cache, which its own calls change.
    return [body, *(each for each in bound if isinstance(each, Hashable))]


def definition(value: Any, within: tuple[int, ...] = ()) -> str:
    """Other objects count only by their names, since a `repr` may hold an address."""
    if id(value) in within:
        return "..."
    parts: Any
    match value:
        case None | str() | bytes() | numbers.Number():
            return repr(value)
        case tuple() | list() | set() | frozenset():
            parts = value
        case dict():
            parts = value.items()
        case functools.partial():
            parts = [value.func, value.args, value.keywords]
        case types.FunctionType():
            parts = parts_of(value)
        case types.MethodType():
            parts = [value.__func__]
        case types.CodeType():
            parts = [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        case _ if type(value).__module__ == "numpy" and hasattr(value, "tobytes"):
            parts = [value.shape, hashlib.sha256(value.tobytes()).digest()]
        case _ if callable(value):
            call = type(value).__call__
            parts = [getattr(value, key, None) for key in ("__name__", "__wrapped__")]
            parts.append(call if inspect.isfunction(call) else None)
        case _:
            return type(value).__name__
    texts = [definition(part, (*within, id(value))) for part in parts]
    return f"({', '.join(sorted(texts) if isinstance(value, set | frozenset) else texts)})"
