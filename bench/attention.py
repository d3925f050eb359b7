#!/usr/bin/env python3
"""Time attention's winners beside PyTorch's kernels, in turns, on the same inputs.

    tilesmith tune configs/attention.yaml && tilesmith tune configs/attention-course.yaml
    bench/attention.py

It takes every attention problem that has a winner in $TILESMITH_DB. f32 meets whichever kernel SDPA
chooses, and the 16-bit types meet FlashAttention-2 and cuDNN. A ratio above 1 is a win. An error is
the largest against float64, on some queries of the last batch.
"""

import argparse
import statistics
from collections import defaultdict
from typing import Any

import tilesmith
import torch
from side_by_side import Call, time_in_turns
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

Problem = dict[str, Any]

TYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32"}
BACKENDS = {"FlashAttention-2": "FLASH_ATTENTION", "cuDNN": "CUDNN_ATTENTION"}


def tuned_problems() -> list[Problem]:
    fields = ("b", "n", "dtype", "d", "causal")
    return [{name: row[name] for name in fields} for row in tilesmith.best("attention")]


def peer(backend: str | None, operands: list[Tensor], causal: bool) -> Call:
    def call() -> Tensor:
        return torch.nn.functional.scaled_dot_product_attention(*operands, is_causal=causal)

    def call_on_backend() -> Tensor:
        with sdpa_kernel(getattr(SDPBackend, str(backend))):
            return call()

    return call_on_backend if backend else call


def largest_error(operands: list[Tensor], causal: bool, result: Tensor) -> float:
    q, k, v = (operand[-1, 0].cpu().double() for operand in operands)
    n, d = q.shape
    queries = torch.arange(0, n, max(1, n // 128))
    logits = q[queries] @ k.T / d**0.5
    if causal:
        logits[queries[:, None] < torch.arange(n)] = -torch.inf
    return float((result[-1, 0].cpu()[queries] - logits.softmax(-1) @ v).abs().max())


def compare(attention: tilesmith.Operation, problem: Problem) -> dict[str, float]:
    """Prints a row for each kernel, and returns each peer's time over ours."""
    b, n, d, causal = problem["b"], problem["n"], problem["d"], bool(problem["causal"])
    dtype = getattr(torch, TYPES[problem["dtype"]])
    *operands, output = (
        torch.empty(b, 1, n, d, dtype=dtype, device="cuda").uniform_(-3, 3) for _ in range(4)
    )
    arrays = dict(zip("QKVO", (x[:, 0] for x in (*operands, output)), strict=True))

    def ours() -> Tensor:
        attention(**arrays, causal=causal)
        return output

    backends: dict[str, str | None] = {"SDPA": None} if dtype == torch.float32 else {**BACKENDS}
    peers = {name: peer(backend, operands, causal) for name, backend in backends.items()}
    calls: dict[str, Call] = {"tilesmith": ours, **peers}
    errors = {name: largest_error(operands, causal, call()) for name, call in calls.items()}
    times = time_in_turns(calls)
    ratios = {name: ms / times["tilesmith"] for name, ms in times.items()}
    flops = 4 * b * n * d * ((n + 1) / 2 if causal else n)
    label = " ".join(f"{name}={value}" for name, value in problem.items())
    for name, ms in times.items():
        figures = f"{ms:8.4f} {flops / ms / 1e9:7.1f} {ratios[name]:6.3f} {errors[name]:8.1e}"
        print(f"{label:40} {name:16} {figures}", flush=True)
    return {name: ratios[name] for name in peers}


def main() -> None:
    argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    ).parse_args()
    attention = tilesmith.load().attention
    cudnn = torch.backends.cudnn.version()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {cudnn}")
    print(f"{'problem':40} {'kernel':16} {'ms':>8} {'TFLOP/s':>7} {'ratio':>6} {'error':>8}")
    ratios = defaultdict(list)
    for problem in tuned_problems():
        for name, ratio in compare(attention, problem).items():
            ratios[name].append(ratio)
    for name, values in ratios.items():
        print(
            f"geometric mean of {len(values)} over {name}: {statistics.geometric_mean(values):.3f}"
        )


if __name__ == "__main__":
    main()
