"""Calls an exported gemm on PyTorch tensors.

    tilesmith tune gemm m=16 n=2048 k=8192 dtype=f16
    tilesmith export gemm -o gemm.hpp
    c++ -std=c++17 -O2 -shared -fPIC -I. examples/pytorch/binding.cpp -o gemm.so
    python3 examples/pytorch/tuned_gemm.py gemm.so float16

A header that was tuned with `--device host` takes CPU tensors instead.
"""

import contextlib
import ctypes
import sys
from pathlib import Path

import torch

DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]  # In the header's order.
Allocator = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)


class Matrix(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("pitch", ctypes.c_int64), ("row_major", ctypes.c_bool)]


def describe(matrix: torch.Tensor) -> Matrix:
    """A transpose or a slice is taken as it lies, with no copy."""
    for axis in (1, 0):
        if matrix.stride(axis) == 1 and matrix.stride(1 - axis) >= matrix.size(axis):
            return Matrix(matrix.data_ptr(), matrix.stride(1 - axis), axis == 1)
    raise ValueError("a matrix needs contiguous rows or columns")


class TunedGemm:
    """a @ b on the current stream. It takes no part in autograd."""

    def __init__(self, library: Path) -> None:
        binding = ctypes.CDLL(str(library.resolve()))
        binding.runs_on_host.restype = ctypes.c_bool
        self.device = "cpu" if binding.runs_on_host() else "cuda"
        self.multiply = binding.multiply
        self.multiply.restype = ctypes.c_char_p
        sizes, matrices = [ctypes.c_int64] * 3, [ctypes.POINTER(Matrix)] * 3
        self.multiply.argtypes = [*sizes, ctypes.c_int, *matrices, Allocator, ctypes.c_void_p]

    def __call__(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        (m, k), (depth, n) = a.shape, b.shape
        if k != depth or a.dtype != b.dtype or a.device != b.device or a.device.type != self.device:
            raise ValueError(f"expected m x k and k x n matrices of one type on {self.device}")
        c = a.new_empty(m, n)
        workspace = a.new_empty(0, dtype=torch.uint8)

        # PyTorch reuses memory in stream order, so this may be freed once the call is enqueued.
        def allocate(size: int) -> int:
            return int(workspace.resize_(size).data_ptr())

        with torch.cuda.device(a.device) if a.is_cuda else contextlib.nullcontext():
            stream = torch.cuda.current_stream().cuda_stream if a.is_cuda else None
            dtype, matrices = DTYPES.index(a.dtype), map(describe, (a, b, c))
            error = self.multiply(m, n, k, dtype, *matrices, Allocator(allocate), stream)
        if error:
            raise RuntimeError(error.decode())
        return c


def main(library: str, dtype: str) -> None:
    gemm = TunedGemm(Path(library))

    # Small integers, so that every sum is exact.
    def integers(rows: int, columns: int) -> torch.Tensor:
        return torch.randint(-2, 3, (rows, columns)).to(gemm.device, getattr(torch, dtype))

    # As in a linear layer, whose weights are n x k. The inputs are a slice of a wider matrix.
    for m, n, k in [(16, 64, 1024), (67, 45, 131)]:
        inputs, weights = integers(m, k + 8)[:, :k], integers(n, k)
        expected = (inputs.cpu().double() @ weights.cpu().double().T).to(inputs.dtype)
        torch.testing.assert_close(gemm(inputs, weights.T).cpu(), expected, rtol=0, atol=0)
        print(f"{m} x {n} x {k} is right on {gemm.device}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
