#!/usr/bin/env python3
"""Measure how well a database's GEMM winners serve shapes that it was not tuned for.

Draws random shapes, tunes them directly in a copy of the database, and times the two choices in
turns. The direct search starts from all that the database knows, so it is a hard rival. A ratio
of 0.9 says that what a header would choose has 90% of its speed. This needs a GPU.
"""

import argparse
import json
import math
import random
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

RANGES = {"m": (1, 8192), "n": (16, 8192), "k": (64, 16384)}


def draw_shape(generator: random.Random, unit: int) -> dict[str, int]:
    """Draw each size uniformly in its logarithm. n and k are multiples of `unit`."""
    shape = {
        name: round(math.exp(generator.uniform(math.log(least), math.log(most))))
        for name, (least, most) in RANGES.items()
    }
    return shape | {name: math.ceil(shape[name] / unit) * unit for name in "nk"}


def main() -> None:
    """Print each shape's ratio, and the means."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="such as one from configs/gemm-general.yaml")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shapes", type=int, default=20)
    parser.add_argument("--budget", default="4s", help="for each direct search")
    parser.add_argument("--program", default=Path(__file__).parents[1] / "build/tilesmith")
    options = parser.parse_args()

    generator = random.Random(options.seed)
    # Every other shape has rows that are aligned to 16 bytes.
    shapes = [draw_shape(generator, 8 if i % 2 == 0 else 1) for i in range(options.shapes)]
    with tempfile.TemporaryDirectory() as folder:
        campaign = Path(folder) / "shapes.yaml"
        campaign.write_text(json.dumps({"operation": "gemm", "problems": shapes}))
        direct = shutil.copy(options.database, Path(folder) / "direct.db")
        subprocess.run(
            [options.program, "tune", campaign, "--db", direct, "--budget", options.budget],
            stdout=subprocess.DEVNULL,
            check=True,
        )
        duel = [options.program, "bench", campaign, "--db", options.database, "--against", direct]
        *rows, _ = json.loads(subprocess.check_output([*duel, "--format", "json"]))

    for row in rows:
        print(f"{row['problem']}: {row['ratio']:.3f}\n  {row['variant']}\n  {row['other_variant']}")
    ratios = [row["ratio"] for row in rows]
    # A ratio above 1 shows a weak search, and is no credit to the header.
    mean = statistics.geometric_mean(min(ratio, 1) for ratio in ratios)
    print(f"geometric mean, with no ratio above 1: {mean:.3f}; worst: {min(ratios):.3f}")


if __name__ == "__main__":
    main()
