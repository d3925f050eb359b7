from collections.abc import Sequence
from typing import final

version: str

class InputError(ValueError):
    """A mistake in the arguments or files."""

class JobError(RuntimeError):
    """Valid input that could not be carried out."""

class NoKernel(JobError):
    """No stored kernel admits the call."""

@final
class View:
    """Where an array lies. It does not keep the array alive."""

    def __init__(self, buffer: str, array: object, written: bool, /) -> None: ...
    @property
    def address(self) -> int: ...
    @property
    def device(self) -> tuple[str, int]: ...
    @property
    def layout(self) -> bytes: ...

@final
class Call:
    """A problem, on the device that was current when it was prepared."""

    @property
    def problem(self) -> dict[str, int | float | str]: ...
    @property
    def workspace_bytes(self) -> int: ...
    @property
    def variant(self) -> str: ...
    @property
    def match(self) -> str: ...
    def run(self, buffers: Sequence[int], workspace: int, stream: int, /) -> None: ...

@final
class StoredKernels:
    """One operation on one back end."""

    @property
    def name(self) -> str: ...
    @property
    def backend(self) -> str: ...
    @property
    def buffers(self) -> dict[str, bool]:
        """Whether each is written."""

    def prepare(self, fields: Sequence[str], arrays: Sequence[View], /) -> Call: ...
    def tuned(self) -> list[tuple[dict[str, int | float | str], float]]:
        """The problems with a winner for the current device, and its lead over the vendor in ms.

        A lead that was not measured is infinite.
        """

def load(database: str, timing: str, objective: str, /) -> tuple[list[StoredKernels], list[str]]:
    """The kernels, and any warnings."""
