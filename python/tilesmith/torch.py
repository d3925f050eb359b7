"""Tunes a PyTorch model's linear layers, and has them call the winners."""

import contextlib
import itertools
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from . import _commands, _native
from ._layer import PLAIN, ROUTERS, TunedLinear
from ._loaded import Operation
from ._native import InputError, JobError
from ._program import StrPath, database, warn
from ._router import BACKENDS, TYPES, Router, linear_problem

__all__ = ["TunedLinear", "calls", "operator", "patch", "shapes", "tune", "unpatch"]

NUMBERS = itertools.count()


def linear_layers(model: nn.Module) -> list[nn.Module]:
    """A subclass may compute something else, so it is left alone."""
    return [layer for layer in model.modules() if type(layer) in (nn.Linear, TunedLinear)]


def patch(
    model: nn.Module,
    *,
    db: StrPath | None = None,
    timing: str | None = None,
    objective: str | None = None,
) -> None:
    """Has the model's linear layers call the database's winners, where those suit."""
    stored, messages = _native.load(database(db), timing or "", objective or "")
    router, layers = Router(stored), linear_layers(model)
    if not router.backends:
        messages.append(f"{database(db)} has no winner for gemm, so PyTorch serves every call")
    if not layers:
        messages.append("the model has no torch.nn.Linear to patch")
    warn(messages)
    number = next(NUMBERS)
    ROUTERS[number] = router
    for layer in layers:
        layer.__class__ = TunedLinear
        vars(layer)["_router"] = number


def unpatch(model: nn.Module) -> None:
    for layer in linear_layers(model):
        layer.__class__ = nn.Linear
        vars(layer).pop("_router", None)


def calls(model: nn.Module) -> _commands.Rows:
    """A row for each kind of call since `patch`: its `count`, and its `variant` or `reason`."""
    layers = (layer for layer in model.modules() if isinstance(layer, TunedLinear))
    return [
        {
            **route.problem,
            "count": route.count,
            "served": route.call is not None,
            "match": route.call and route.call.match,
            "variant": route.call and route.call.variant,
            "reason": route.reason,
        }
        for number in dict.fromkeys(layer._router for layer in layers)
        for route in list(ROUTERS[number].routes.values())
        if route.count
    ]


@contextlib.contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """So that an example changes no running statistics."""
    modes = [(module, module.training) for module in model.modules()]
    try:
        for module, _ in modes:
            module.training = False
        with torch.no_grad():
            yield
    finally:
        for module, mode in modes:
            module.training = mode


def shapes(
    model: nn.Module, example_inputs: Any, *, tokens: int | Iterable[int] | None = None
) -> _commands.Rows:
    """Runs the model once, and returns the gemm problems of its linear layers.

    `example_inputs` is one input, a tuple or list of them, or a mapping of keywords. With `tokens`,
    each layer has those row counts in place of the example's.
    """
    listed = tokens if isinstance(tokens, Iterable) else [] if tokens is None else [tokens]
    counts = [int(count) for count in listed]
    found: _commands.Rows = []

    def note(layer: Any, arguments: tuple[Any, ...], result: Tensor) -> None:
        if type(layer.weight) not in PLAIN or layer.weight.dtype not in TYPES or not result.numel():
            return
        for rows in counts or [result.numel() // layer.weight.shape[0]]:
            if (problem := linear_problem(rows, layer.weight)) not in found:
                found.append(problem)

    with contextlib.ExitStack() as hooks, evaluating(model):
        for layer in linear_layers(model):
            hooks.enter_context(layer.register_forward_hook(note))
        if isinstance(example_inputs, Mapping):
            model(**example_inputs)
        elif isinstance(example_inputs, tuple | list):
            model(*example_inputs)
        else:
            model(example_inputs)
    return found


def device_of(model: nn.Module) -> str:
    device = next(linear_layers(model)[0].parameters()).device
    if device.type not in BACKENDS:
        raise InputError(f"the model is on {device}; name a `device` to tune on")
    return "host" if device.type == "cpu" else f"{BACKENDS[device.type]}:{device.index}"


def tune(
    model: nn.Module,
    example_inputs: Any,
    *,
    tokens: int | Iterable[int] | None = None,
    db: StrPath | None = None,
    device: str | None = None,
    timing: str | None = None,
    **options: Any,
) -> _commands.Rows:
    """Tunes the problems that `shapes` finds, and times the winners beside the vendor's library.

    The options are those of `tilesmith.tune`. By default each problem has 2 s, on the model's device.
    """
    problems = shapes(model, example_inputs, tokens=tokens)
    if not problems:
        raise InputError("the example reaches no torch.nn.Linear that tilesmith could serve")
    device = device or device_of(model)
    if device != "host":
        torch.cuda.empty_cache()  # The tuner is another process, and needs room of its own.
    with tempfile.TemporaryDirectory() as folder:
        campaign = Path(folder, "model.yaml")
        campaign.write_text(json.dumps({"operation": "gemm", "problems": problems, "budget": "2s"}))

        def bench() -> None:
            # Only times are stored, for `patch` to go by.
            if not device.startswith("host") and options.get("objective") != "energy":
                first = device_of(model) if device == "all" else device.split(",")[0]
                _commands.bench(campaign, db=db, device=first, timing=timing)

        try:
            winners = _commands.tune(campaign, db=db, device=device, timing=timing, **options)
        except JobError:
            with contextlib.suppress(JobError, InputError):
                bench()  # The other problems' winners are stored, and `patch` would use them.
            raise
        bench()
    return winners


def operator(operation: Operation, **fields: object) -> Any:
    """A loaded operation as a custom operator, which takes a tensor for each of its buffers."""
    buffers = operation.buffers
    schema = ", ".join(
        f"Tensor(a{place}!) {name}" if written else f"Tensor {name}"
        for place, (name, written) in enumerate(buffers.items())
    )

    def call(*tensors: Tensor) -> None:
        operation(**dict(zip(buffers, tensors, strict=True)), **fields)

    return torch.library.custom_op(
        f"tilesmith::{operation.name}_{next(NUMBERS)}",
        call,
        mutates_args=[name for name, written in buffers.items() if written],
        schema=f"({schema}) -> ()",
    )
