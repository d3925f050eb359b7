"""A small kernel with planted faults."""

import tilesmith

# FAULT 1 drops the last element, and 2 crashes.
SOURCE = """
__global__ void scale(const float* x, float* y, int n, float factor) {
  const long long i = 1LL * blockIdx.x * blockDim.x + threadIdx.x;
  if (FAULT == 2) __builtin_trap();
  if (i < n - (FAULT == 1)) y[i] = factor * x[i];
}
"""

MANIFEST = """
template: scale.cu
sizes: {n: 100}
arguments: {factor: {type: f32, default: 2}}
buffers:
  x: {type: f32, columns: n}
  y: {type: f32, columns: n, output: true}
parameters: {FAULT: [0, 1]}
steps: {launch: scale, grid: "ceil_div(n, 32)", block: 32, arguments: [x, y, {i32: n}, factor]}
reference: {python: ref.py:scaled}
"""


def scale(reference, faults, array=tilesmith.Array("f32", "n"), n=100):
    return tilesmith.Kernel(
        "scale",
        SOURCE,
        arguments={"x": array, "y": array, "n": n, "factor": 2.0},
        outputs="y",
        parameters={"FAULT": faults},
        grid="ceil_div(n, 32)",
        block=32,
        reference=reference,
    )


def outcomes():
    return {row["FAULT"]: row["outcome"] for row in tilesmith.trials("scale", stage="search")}
