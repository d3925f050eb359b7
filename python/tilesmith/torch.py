"""Tunes a PyTorch model's linear layers, and has them call the winners."""

import collections
import contextlib
import dataclasses
import itertools
import json
import math
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import _commands, _native
from ._loaded import Operation
from ._native import Call, InputError, JobError, NoKernel
from ._program import StrPath, database, warn, words

__all__ = ["TunedLinear", "calls", "operator", "patch", "shapes", "tune", "unpatch"]

TYPES = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32", torch.float64: "f64"}
BACKENDS = {"cpu": "host", "cuda": "hip" if torch.version.hip else "cuda"}
PLAIN = (Tensor, nn.Parameter)

# Between two tuned row counts that are further apart, neither winner is likely to suit.
WIDEST_GAP = 8
MOST_SHAPES = 4096


@dataclasses.dataclass(slots=True)
class Route:
    """Where calls of one kind go."""

    problem: dict[str, Any]
    call: Call | None = None
    reason: str = ""  # Why PyTorch gets them.
    count: int = 0


def linear_problem(rows: int, weight: Tensor) -> dict[str, Any]:
    n, k = weight.shape
    return {"m": rows, "n": n, "k": k, "dtype": TYPES.get(weight.dtype, str(weight.dtype))}


def bias_ms(result_bytes: int) -> float:
    """Roughly what a bias costs us and not the vendor: a launch, and two passes over the result."""
    return 0.002 + result_bytes / 1e9


def objection(kernels: _native.StoredKernels, problem: dict[str, Any], handicap_ms: float) -> str:
    """Why the winners are not known to be as fast as PyTorch on this problem, if they are not."""
    rows = problem["m"]
    layer = {**problem, "a": "row", "b": "col"}
    leads = [
        (int(tuned["m"]), lead_ms)
        for tuned, lead_ms in kernels.tuned()
        if {**tuned, "m": rows}.items() >= layer.items()
    ]
    below = max((m for m, _ in leads if m <= rows), default=0)
    above = min((m for m, _ in leads if m >= rows), default=0)
    if not 0 < above <= WIDEST_GAP * below:
        return "it was not tuned"
    lost = any(lead_ms < handicap_ms for m, lead_ms in leads if m in (below, above))
    return "the vendor's library is faster" if lost else ""


class Router:
    """The gemm kernels of one patch, and what has been asked of them."""

    def __init__(self, stored: Iterable[_native.StoredKernels]) -> None:
        self.backends = {
            each.backend: each
            for each in stored
            if each.name == "gemm" and list(each.buffers) == ["A", "B", "C"]
        }
        self.routes: dict[object, Route] = {}
        self.recent: dict[object, tuple[Route, tuple[int, ...]]] = {}  # With the result's shape.

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None, tracked: bool) -> Tensor:
        """This is all the host time of an eager call, so it looks at each tensor only once."""
        device = x.device
        index = device.index
        if index is not None and x.is_cuda and index != torch._C._cuda_getDevice():
            with torch.cuda.device(index):
                return self.linear(x, weight, bias, tracked)
        of_bias = None if bias is None else (bias.shape, bias.dtype, bias.device)
        of_weight = (weight.shape, weight.dtype, weight.device, weight.is_contiguous())
        kind = (x.dtype, device, of_weight, of_bias, x.is_neg() or weight.is_neg())
        route, shape = self.recent.get((x.shape, kind)) or self.find(x, weight, bias, kind)
        call = route.call
        if call is not None and tracked:
            return TrackedLinear.apply(x, weight, bias, self)
        route.count += 1
        if call is None:
            return functional.linear(x, weight, bias)
        x = x.contiguous()
        result = x.new_empty(size=shape)  # With the keyword it takes half the time.
        if bias is not None:
            result.copy_(bias)
        size = call.workspace_bytes
        workspace = x.new_empty(size=(size,), dtype=torch.uint8) if size else None
        try:
            call.run(
                (x.data_ptr(), weight.data_ptr(), result.data_ptr()),
                0 if workspace is None else workspace.data_ptr(),
                0 if index is None else torch._C._cuda_getCurrentRawStream(index),
            )
        except (NoKernel, InputError) as error:  # For these addresses. Nothing was launched.
            route.count -= 1
            declined = Route(route.problem, reason=str(error))
            self.routes.setdefault((id(route), declined.reason), declined).count += 1
            return result.copy_(functional.linear(x, weight, bias))
        return result

    def find(
        self, x: Tensor, weight: Tensor, bias: Tensor | None, kind: object
    ) -> tuple[Route, tuple[int, ...]]:
        key = (math.prod(x.shape[:-1]), x.shape[-1:], kind)
        route = self.routes.get(key) or self.routes.setdefault(key, self.route(x, weight, bias))
        if len(self.recent) >= MOST_SHAPES:
            self.recent.clear()
        return self.recent.setdefault((x.shape, kind), (route, (*x.shape[:-1], *weight.shape[:1])))

    def route(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Route:
        if weight.dim() != 2 or x.shape[-1:] != weight.shape[1:]:
            return Route({}, reason="the shapes are not a linear layer's")
        problem = linear_problem(math.prod(x.shape[:-1]), weight)
        route = Route(problem)
        kernels = self.backends.get(BACKENDS.get(x.device.type, ""))
        others = [weight] if bias is None else [weight, bias]
        is_odd_bias = bias is not None and bias.shape != weight.shape[:1]
        if any((each.dtype, each.device) != (x.dtype, x.device) for each in others):
            route.reason = "the types or devices differ"
        elif not weight.is_contiguous() or is_odd_bias or x.is_neg() or weight.is_neg():
            route.reason = "an operand has an unusual layout"
        elif kernels is None:
            route.reason = f"the layer has no kernels for {x.device.type}"
        else:
            result_bytes = problem["m"] * problem["n"] * x.element_size()
            handicap_ms = 0 if bias is None else bias_ms(result_bytes)
            try:
                route.reason = objection(kernels, problem, handicap_ms)
                if route.reason and not os.environ.get("TILESMITH_RECORD"):
                    return route  # Preparing loads a kernel, and is also what records a call.
                call = kernels.prepare(words({**problem, "beta": int(bias is not None)}), [])
                if call.match not in ("exact", "nearest"):
                    route.reason = route.reason or "no winner admits it"
                route.call = None if route.reason else call
            except (JobError, InputError) as error:
                route.reason = route.reason or str(error)
        return route


# Layers and graphs name a router by its number, so they can be copied, pickled and compiled.
ROUTERS: collections.defaultdict[int, Router] = collections.defaultdict(lambda: Router([]))
NUMBERS = itertools.count()


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, router: int) -> Tensor:
    # PyTorch's result may be a view, and autograd lets nobody change one that an operator returns.
    return ROUTERS[router].linear(x, weight, bias, False).contiguous().data


def linear_result(x: Tensor, weight: Tensor, bias: Tensor | None, router: int) -> Tensor:
    return functional.linear(x, weight, bias).contiguous()


def save_operands(ctx: Any, inputs: tuple[Any, ...], output: object = None) -> None:
    # As in PyTorch, an operand that no gradient needs may be changed or freed.
    x, weight = inputs[:2]
    ctx.save_for_backward(x if weight.requires_grad else None, weight if x.requires_grad else None)


def linear_gradients(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, weight = ctx.saved_tensors
    count = math.prod(gradient.shape[:-1])
    rows = gradient.reshape(count, gradient.shape[-1])
    return (
        None if weight is None else gradient @ weight,
        None if x is None else rows.T @ x.reshape(count, x.shape[-1]),
        rows.sum(0) if len(ctx.needs_input_grad) > 2 and ctx.needs_input_grad[2] else None,
        None,
    )


LINEAR = torch.library.custom_op("tilesmith::linear", linear, mutates_args=())
LINEAR.register_fake(linear_result)
LINEAR.register_autograd(linear_gradients, setup_context=save_operands)


class TrackedLinear(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """For eager calls that need gradients. The custom operator would take several times as long."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, router: Router) -> Tensor:
        save_operands(ctx, (x, weight))
        return router.linear(x, weight, bias, False)

    backward = staticmethod(linear_gradients)


def is_ordinary(x: Tensor, weight: Any, bias: Tensor | None) -> bool:
    """Whether these are dense real tensors, whose product nothing else has a say in."""
    return (
        type(x) in PLAIN
        and type(weight) in PLAIN
        and (bias is None or (type(bias) in PLAIN and bias.dim() == 1))
        and x.layout is torch.strided
        and weight.layout is torch.strided
        and x.dtype in TYPES
        and not x.is_nested
        and not torch._C._is_any_autocast_enabled()
        and not torch._C._are_functorch_transforms_active()
        and torch.autograd.forward_ad._current_level < 0
        and not (torch._C._is_torch_function_mode_enabled() and has_function_mode())
    )


def has_function_mode() -> bool:
    """Other than the one that sets the default device."""
    modes = torch.overrides._get_current_function_mode_stack()
    return any(type(mode).__name__ != "DeviceContext" for mode in modes)


class TunedLinear(nn.Linear):  # type: ignore[misc, unused-ignore]
    """The class of a patched layer."""

    _router = -1

    def forward(self, input: Tensor) -> Tensor:
        # Sooner than through Module.__getattr__. What is computed, as by pruning, is not there.
        parameters = self._parameters
        weight, bias = parameters.get("weight"), parameters.get("bias")
        if "bias" not in parameters or not is_ordinary(input, weight, bias):
            return functional.linear(input, self.weight, self.bias)
        if torch.compiler.is_compiling():
            return torch.ops.tilesmith.linear(input, weight, bias, self._router)
        if torch._C._len_torch_dispatch_stack() or torch._C._get_tracing_state():
            return functional.linear(input, weight, bias)
        tracked = torch.is_grad_enabled() and (
            input.requires_grad or weight.requires_grad or (bias is not None and bias.requires_grad)
        )
        # PyTorch's dispatcher alone would take longer than all of this.
        return ROUTERS[self._router].linear(input, weight, bias, tracked)


def linear_layers(model: nn.Module) -> list[nn.Module]:
    """A subclass may compute something else, so it is left alone."""
    return [layer for layer in model.modules() if type(layer) in (nn.Linear, TunedLinear)]


def patch(model: nn.Module, *, db: StrPath | None = None, timing: str | None = None) -> None:
    """Has the model's linear layers call the database's winners, where those suit."""
    stored, messages = _native.load(database(db), timing or "")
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
            if not device.startswith("host"):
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
