"""What a function computes, as far as can be seen, in a text that every process agrees on."""

import ast
import contextlib
import dis
import functools
import hashlib
import inspect
import numbers
import re
import sys
import types
from collections.abc import Collection, Iterator
from typing import Any

from ._reference import is_installed

MUTATORS = ("append", "add", "extend", "insert", "update", "setdefault")
CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
# The instructions whose operand may name an attribute.
NAMING = ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM", "LOAD_CONST")
# Where decorators keep a function, and PyTorch's modules their weights.
CONTENTS = ("__wrapped__", "func", "pyfunc", "_parameters", "_buffers", "_modules")


def is_users(module: object) -> bool:
    """A notebook's module has no file, and neither has a built-in one."""
    file = getattr(module, "__file__", None)
    name = getattr(module, "__name__", "builtins")
    return not is_installed(file) if file else name.split(".")[0] not in sys.stdlib_module_names


def instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from instructions(constant)


def closure_of(function: types.FunctionType) -> dict[str, object]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            values[name] = cell.cell_contents
    return values


def values_used(function: types.FunctionType) -> dict[str, object]:
    """Its defaults, closure and globals, and the modules that it imports when it is called."""
    code = function.__code__
    positional = reversed(code.co_varnames[: code.co_argcount])
    used = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
    used |= (function.__kwdefaults__ or {}) | closure_of(function)
    steps, scope = list(instructions(code)), function.__globals__
    for at, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
            used[step.argval] = scope[step.argval]
        elif step.opname == "IMPORT_NAME":
            level, names = (each.argval for each in steps[at - 2 : at])
            with contextlib.suppress(Exception):  # The call will report it.
                used[f"import {at}"] = __import__(step.argval, scope, None, names, level)
    return used


parse = functools.lru_cache(maxsize=16)(ast.parse)


def syntax_of(code: types.CodeType) -> Iterator[ast.AST]:
    """A function's nodes. The whole file is parsed, since a lambda's own lines may not parse."""
    with contextlib.suppress(OSError, SyntaxError):
        for node in ast.walk(parse("".join(inspect.findsource(code)[0]))):
            if isinstance(node, ast.FunctionDef | ast.Lambda):
                first = (getattr(node, "decorator_list", None) or [node])[0]
                if first.lineno == code.co_firstlineno:
                    yield from ast.walk(node)


def changed_in_place(code: types.CodeType) -> Iterator[str]:
    """Variables that outlast the call, and attributes, which get a dot in front."""
    rebound = {step.argval for step in instructions(code) if step.opname == "STORE_FAST"}
    for node in syntax_of(code):
        match node:
            case ast.Call(ast.Attribute(target, method)) if method in MUTATORS:
                pass
            case ast.Subscript(target, ctx=ast.Store()) | ast.AugAssign(target):
                pass
            case _:
                continue
        while isinstance(target, ast.Subscript):
            target = target.value
        if isinstance(target, ast.Attribute):
            yield f".{target.attr}"
        elif isinstance(target, ast.Name) and target.id not in rebound:
            yield target.id


def without_state(values: dict[str, Any], prefix: str, *functions: object) -> list[object]:
    """Leaves out logs, counters and caches, which the functions' own calls change."""
    changed = {
        name
        for function in functions
        if inspect.isfunction(function) and function.__name__ not in CONSTRUCTORS
        for name in changed_in_place(function.__code__)
    }
    return [
        (name, value)
        for name, value in sorted(values.items())
        if prefix + name not in changed
        or callable(value)
        or not isinstance(value, None | numbers.Number | Collection)
    ]


def object_parts(value: Any, names: set[str]) -> list[object]:
    """Of a module, only the attributes in `names` count."""
    members = dict(getattr(value, "__dict__", {}))
    if isinstance(value, types.ModuleType):
        named = sorted(names & members.keys()) if is_users(value) else []
        return [value.__name__, *((name, members[name]) for name in named)]
    kind = value if isinstance(value, type) else type(value)
    if not is_users(sys.modules.get(kind.__module__, sys.modules["__main__"])):
        # A library's function or object may wrap the user's.
        cells = closure_of(value).values() if inspect.isfunction(value) else ()
        inner = [each for key, each in members.items() if key in names or key in CONTENTS]
        inner += [getattr(value, key, None) for key in ("fget", "__func__", "__self__")]
        text = re.sub(r"0x[0-9a-fA-F]+", "", repr(value))
        return [text, *inner, *filter(inspect.isfunction, cells)]
    if value is kind:
        unsteady = ("__module__", "__firstlineno__", "__slotnames__")
        members = {name: each for name, each in members.items() if name not in unsteady}
        return [*kind.__bases__, *without_state(members, ".", *members.values())]
    members |= {name: getattr(value, name, None) for name in getattr(kind, "__slots__", ())}
    return [kind, *without_state(members, ".", *vars(kind).values())]


def text_of(value: Any, names: set[str], seen: dict[int, tuple[int, object]]) -> str:
    """Adds to `names` the attributes that the code it meets may read."""
    # Equal constants are one object in some processes, and several in others.
    if not isinstance(value, None | str | bytes | numbers.Number | tuple | frozenset):
        if id(value) in seen:
            return f"#{seen[id(value)][0]}"
        seen[id(value)] = (len(seen), value)
    parts: Any
    match value:
        case None | str() | bytes() | numbers.Number():
            return repr(value)
        case tuple() | list():
            parts = value
        case set() | frozenset():
            return str(sorted(text_of(each, names, dict(seen)) for each in value))
        case dict():
            parts = value.items()
        case functools.partial():
            parts = [value.func, value.args, value.keywords]
        case types.FunctionType() if not is_installed(value.__code__.co_filename):
            # The source would not do: a file may have been edited since it was imported.
            parts = [value.__code__, *without_state(values_used(value), "", value)]
            operands = (
                step.argval for step in instructions(value.__code__) if step.opname in NAMING
            )
            names.update(each for each in operands if isinstance(each, str))
        case types.CodeType():
            parts = [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        case _ if hasattr(type(value), "tobytes") and hasattr(type(value), "dtype"):
            parts = [
                value.shape,
                str(value.dtype),
                hashlib.sha256(value.tobytes()).digest(),
            ]
        case _ if hasattr(type(value), "tolist"):
            return repr(value.tolist())
        case _:
            parts = object_parts(value, names)
    return f"({', '.join(text_of(part, names, seen) for part in parts)})"


def definition(value: object) -> str:
    # One function may pass a module to another, which reads its attributes.
    names: set[str] = set()
    while True:
        known, text = len(names), text_of(value, names, {})
        if len(names) == known:
            return text
