"""A code-generating GPU autotuner: tune kernels, and call the winners on your own arrays."""

from . import _native
from ._commands import bench, best, export, trials, tune
from ._kernel import Array, Kernel
from ._loaded import Kernels, Operation, load
from ._native import InputError, JobError, NoKernel

__version__ = _native.version
__all__ = [
    "Array",
    "InputError",
    "JobError",
    "Kernel",
    "Kernels",
    "NoKernel",
    "Operation",
    "bench",
    "best",
    "export",
    "load",
    "trials",
    "tune",
]
