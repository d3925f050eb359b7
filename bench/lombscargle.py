#!/usr/bin/env python3
"""Time lombscargle's winners beside CuPy's, and compare both with SciPy. This needs a GPU.

    tilesmith tune configs/lombscargle.yaml
    bench/lombscargle.py

CuPy computes in f64 whatever it is given, so it always gets f64. An error is the largest difference
from SciPy, at 32 of the frequencies, as a fraction of the peak among them.
"""

import argparse
import itertools
from typing import Any

import cupy
import cupyx.scipy.signal
import numpy as np
import scipy.signal
import tilesmith
from side_by_side import time_in_turns

Problem = dict[str, int | str]

SIZES = [(1024, 2**20), (65536, 1024), (114, 2**20)]
PROBLEMS: list[Problem] = [
    {"samples": samples, "frequencies": frequencies, "dtype": dtype, "spacing": spacing}
    for (samples, frequencies), dtype, spacing in itertools.product(
        SIZES, ["f64", "f32"], ["any", "even"]
    )
]


def make_inputs(problem: Problem) -> tuple[Any, Any, Any]:
    """A noisy sine at random times, which f32 holds exactly, and frequencies from 0.01 to 10."""
    random = np.random.default_rng(1)
    samples, frequencies = int(problem["samples"]), int(problem["frequencies"])
    times = np.sort(random.uniform(0.01, 10 * np.pi, samples))
    values = (2 * np.cos(times) + random.normal(0, 1, samples)).astype(np.float32).astype(float)
    if problem["spacing"] == "even":
        return times, values, np.linspace(0.01, 10, frequencies)
    return times, values, np.sort(random.uniform(0.01, 10, frequencies))


def compare(lombscargle: tilesmith.Operation, problem: Problem) -> str:
    """One row of the table."""
    inputs = make_inputs(problem)
    times, values, omega = map(cupy.asarray, inputs)
    dtype = np.float64 if problem["dtype"] == "f64" else np.float32
    own_values, power = values.astype(dtype), cupy.empty(omega.size, dtype)

    def ours() -> None:
        lombscargle(times=times, values=own_values, omega=omega, power=power, **problem)

    def peer() -> Any:
        return cupyx.scipy.signal.lombscargle(times, values, omega)

    ms = time_in_turns({"ours": ours, "peer": peer}, rounds=7)

    some = slice(None, None, omega.size // 32)
    expected = scipy.signal.lombscargle(inputs[0], inputs[1], inputs[2][some])
    errors = [
        np.abs(found.get()[some] - expected).max() / expected.max() for found in (power, peer())
    ]
    return (
        "".join(f"{value:>12}" for value in problem.values())
        + f"{ms['ours']:12.4f}{ms['peer']:12.4f}{ms['peer'] / ms['ours']:12.2f}"
        + "".join(f"{error:12.1e}" for error in errors)
    )


def main() -> None:
    argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    ).parse_args()
    lombscargle = tilesmith.load().lombscargle
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), "with CuPy", cupy.__version__)
    headings = [*PROBLEMS[0], "ms", "cupy_ms", "ratio", "error", "cupy_error"]
    print("".join(f"{heading:>12}" for heading in headings))
    for problem in PROBLEMS:
        print(compare(lombscargle, problem), flush=True)


if __name__ == "__main__":
    main()
