#!/usr/bin/env python3
"""Score a search strategy on a folder of recorded spaces, with `tilesmith replay`.

A score is the optimum time over the best time found, averaged over seeds and then over spaces.
Files that have the same parameters count as one kernel on different cards.
"""

import argparse
import csv
import json
import math
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Experiment:
    """One column of the table."""

    trials: int
    noise_percent: int = 0
    from_other_card: bool = False


EXPERIMENTS = {
    "50": Experiment(50),
    "100": Experiment(100),
    "200": Experiment(200),
    "50-noisy": Experiment(50, noise_percent=3),
    "100-noisy": Experiment(100, noise_percent=3),
    "200-noisy": Experiment(200, noise_percent=3),
    "10": Experiment(10),
    "10-warm": Experiment(10, from_other_card=True),
}


def parameters(space: Path) -> set[str]:
    """Return the names of a space's columns."""
    with space.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return {name.strip().lower() for name in next(csv.reader(file), [])}


def other_cards(space: Path, spaces: list[Path]) -> list[Path]:
    """Return the other recordings of the same kernel."""
    return [other for other in spaces if other != space and parameters(other) == parameters(space)]


def replay(command: list[str]) -> float:
    """Return the score of one run, or exit as the program did if it failed."""
    run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if run.returncode != 0:
        sys.exit(run.returncode)
    return float(json.loads(run.stdout)["score"])


def scores(
    command: list[str], experiment: Experiment, others: list[Path], seeds: int
) -> list[float]:
    """Return a score for each seed; none if another card is needed and there is none."""
    if experiment.from_other_card and not others:
        return []
    results = []
    for seed in range(seeds):
        options = [f"--seed={seed}", f"--trials={experiment.trials}"]
        options.append(f"--noise={experiment.noise_percent}")
        if experiment.from_other_card:
            options.append(f"--from={others[seed % len(others)]}")
        results.append(replay(command + options))
    return results


def mean(by_space: list[list[float]]) -> str:
    """Format the mean over seeds and then spaces."""
    means = [statistics.fmean(each) for each in by_space if each]
    return f"{statistics.fmean(means):.3f}" if means else "-"


def standard_error(by_space: list[list[float]]) -> str:
    """Format how far other seeds would move that mean."""
    variances = [statistics.variance(each) / len(each) for each in by_space if len(each) > 1]
    return f"{math.sqrt(sum(variances)) / len(variances):.3f}" if variances else "-"


def print_row(name: str, cells: list[str]) -> None:
    """Print one line of the table at once, since a full run takes minutes."""
    print(f"{name:28}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def main() -> None:
    """Print a row for each space and a column for each experiment."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the spaces as CSV files")
    parser.add_argument(
        "--program", type=Path, default=Path(__file__).parents[1] / "build/tilesmith"
    )
    parser.add_argument("--strategy", default="guided")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    arguments = parser.parse_args()
    spaces = sorted(arguments.folder.glob("*.csv"))
    if not spaces:
        parser.error(f"no CSV files in {arguments.folder}")
    if not arguments.program.is_file():
        parser.error(f"no program at {arguments.program}; build it or pass --program")

    columns: dict[str, list[list[float]]] = {name: [] for name in arguments.only}
    print_row("space", list(columns))
    for space in spaces:
        command = [str(arguments.program.resolve()), "replay", str(space), "--format=json"]
        command.append(f"--strategy={arguments.strategy}")
        others = other_cards(space, spaces)
        for name, column in columns.items():
            column.append(scores(command, EXPERIMENTS[name], others, arguments.seeds))
        print_row(space.stem, [mean(column[-1:]) for column in columns.values()])
    print_row("mean", [mean(column) for column in columns.values()])
    print_row("standard error", [standard_error(column) for column in columns.values()])


if __name__ == "__main__":
    main()
