"""Time a loaded kernel and a peer that exists only in Python, the same way.

Nothing here knows the peer's framework: the clock is the CUDA driver's.
Both sides must enqueue their work on the default stream of the thread's current context.
"""

import ctypes
import functools
import math
import statistics
from collections.abc import Callable, Mapping

Call = Callable[[], object]


@functools.cache
def driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def cuda(function: str, *arguments: object) -> None:
    if code := getattr(driver(), function)(*arguments):
        raise RuntimeError(f"{function} failed with CUDA error {code}")


def sample(call: Call, count: int) -> float:
    """Milliseconds a call, in a stream of `count` calls."""
    start, end, elapsed = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_float()
    for event in (start, end):
        cuda("cuEventCreate", ctypes.byref(event), 0)
    call()  # Keeps the card busy while the first timed call is enqueued.
    cuda("cuEventRecord", start, None)
    for _ in range(count):
        call()
    cuda("cuEventRecord", end, None)
    cuda("cuEventSynchronize", end)
    cuda("cuEventElapsedTime", ctypes.byref(elapsed), start, end)
    for event in (start, end):
        cuda("cuEventDestroy_v2", event)
    return elapsed.value / count


def time_in_turns(
    calls: Mapping[str, Call], rounds: int = 9, sample_ms: float = 5
) -> dict[str, float]:
    """Each side's median milliseconds a call, on warm inputs.

    A card slows down as it works, so the sides alternate, and every other round is in reverse.
    """
    counts = {name: math.ceil(sample_ms / sample(call, 1)) for name, call in calls.items()}
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(rounds):
        for name in list(calls)[:: -1 if turn % 2 else 1]:
            samples[name].append(sample(calls[name], counts[name]))
    return {name: statistics.median(times) for name, times in samples.items()}
