"""Sends a linear layer's product to a stored kernel, or to PyTorch."""

import dataclasses
import math
import os
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import _native
from ._native import Call, InputError, JobError, NoKernel
from ._program import words

TYPES = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32", torch.float64: "f64"}
BACKENDS = {"cpu": "host", "cuda": "hip" if torch.version.hip else "cuda"}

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
        try:
            result = x.new_empty(size=shape)  # With the keyword it takes half the time.
        except RuntimeError as error:  # As for a named tensor. Asking first would cost every call.
            self.count_as_declined(route, error)
            return functional.linear(x, weight, bias)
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
            self.count_as_declined(route, error)
            return result.copy_(functional.linear(x, weight, bias))
        return result

    def count_as_declined(self, route: Route, error: Exception) -> None:
        route.count -= 1
        declined = Route(route.problem, reason=str(error))
        self.routes.setdefault((id(route), declined.reason), declined).count += 1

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


class TrackedLinear(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """For eager calls that need gradients. The custom operator would take several times as long."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, router: Router) -> Tensor:
        save_operands(ctx, (x, weight))
        return router.linear(x, weight, bias, False)

    backward = staticmethod(linear_gradients)
