"""The program's commands as functions. Their rows are those of `--format json`."""

import contextlib
import json
import os
from collections.abc import Sequence
from typing import Any

from ._kernel import Kernel
from ._program import StrPath, database, flags, run, warn, words

Rows = list[dict[str, Any]]


def tune(
    target: StrPath | Kernel,
    fields: dict[str, object] | None = None,
    /,
    *,
    db: StrPath | None = None,
    device: str | None = None,
    budget: float | str | None = None,
    trials: int | None = None,
    strategy: str | None = None,
    family: StrPath | Sequence[StrPath] = (),
    timing: str | None = None,
    objective: str | None = None,
    timeout: float | str | None = None,
    deterministic: bool | None = None,
    max_workspace: int | str | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    retry: bool = False,
    **more_fields: object,
) -> Rows:
    """Tunes an operation, a campaign file or a kernel, and returns the winners.

    The other keywords give the problem, or pin parameters. A list stands for each of its values.
    `fields` takes any whose name is also that of an option. Ctrl-C keeps every finished trial, and
    the same call resumes.
    """
    options = flags(db=db, device=device, budget=budget, trials=trials, strategy=strategy)
    options += flags(timing=timing, objective=objective, timeout=timeout)
    options += flags(deterministic=deterministic)
    options += flags(max_workspace=max_workspace, jobs=jobs, seed=seed, format="json")
    for each in [family] if isinstance(family, str | os.PathLike) else family:
        options += flags(family=each)
    if retry:
        options.append("--retry")
    return measure("tune", target, {**(fields or {}), **more_fields}, options, db)


def bench(
    target: StrPath | Kernel,
    fields: dict[str, object] | None = None,
    /,
    *,
    db: StrPath | None = None,
    device: str | None = None,
    timing: str | None = None,
    objective: str | None = None,
    **more_fields: object,
) -> Rows:
    """Times the winners in turns with the vendor's library, and stores the times."""
    options = flags(db=db, device=device, timing=timing, objective=objective, format="json")
    rows = measure("bench", target, {**(fields or {}), **more_fields}, options, db)
    return [row for row in rows if row["problem"] != "geometric mean"]


def best(
    operation: StrPath | None = None,
    fields: dict[str, object] | None = None,
    /,
    *,
    db: StrPath | None = None,
    device: str | None = None,
    timing: str | None = None,
    objective: str | None = None,
    **more_fields: object,
) -> Rows:
    """The winners that match. A problem that has every size and was not tuned gets the nearest."""
    named = [] if operation is None else [os.fspath(operation)]
    options = flags(db=db, device=device, timing=timing, objective=objective)
    return query(["best", *named, *words({**(fields or {}), **more_fields}), *options])


def trials(
    operation: StrPath,
    fields: dict[str, object] | None = None,
    /,
    *,
    db: StrPath | None = None,
    device: str | None = None,
    timing: str | None = None,
    objective: str | None = None,
    stage: str | None = None,
    **more_fields: object,
) -> Rows:
    """Every attempt on the problems that match, with its time or the reason for its failure."""
    options = flags(db=db, device=device, timing=timing, objective=objective, stage=stage)
    named = os.fspath(operation)
    return query(["trials", named, *words({**(fields or {}), **more_fields}), *options])


def export(
    operation: StrPath,
    path: StrPath,
    *,
    db: StrPath | None = None,
    device: str | None = None,
    timing: str | None = None,
    objective: str | None = None,
    form: str | None = None,
    namespace: str | None = None,
    skip_stale: bool = False,
) -> None:
    """Writes the winners as a C++ header."""
    options = flags(db=db, device=device, timing=timing, objective=objective)
    options += flags(form=form, namespace=namespace, output=os.path.abspath(path))
    if skip_stale:
        options.append("--skip-stale")
    _, messages = run(["export", os.fspath(operation), *options])
    warn(messages[:-1])  # The last says that it wrote the file.


def measure(
    command: str,
    target: StrPath | Kernel,
    fields: dict[str, object],
    options: list[str],
    db: StrPath | None,
) -> Rows:
    with contextlib.ExitStack() as stack:
        variables = None
        if isinstance(target, Kernel):
            fields = {**target.sizes, **fields}
            target, variables = stack.enter_context(target.staged(database(db)))
        arguments = [command, os.fspath(target), *words(fields), *options]
        output, _ = run(arguments, shown=True, variables=variables)
    rows: Rows = json.loads(output)
    return rows


def query(arguments: list[str]) -> Rows:
    output, _ = run([*arguments, "--format=json"], may_be_empty=True)
    rows: Rows = json.loads(output)
    return rows
