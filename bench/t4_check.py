#!/usr/bin/env python3
"""Validates `tilesmith trials --format t4` against T4's published schema.

It tunes a small operation on the host, with variants that fail in each way that they can there.
Needs the jsonschema package.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parent.parent
FAULTS = """
  static_assert(threads != 2);
  if (threads == 4) return;
  if (threads == 8) __builtin_trap();
  for (volatile bool stall = threads == 16; stall;) {}
"""


def edit(path: Path, old: str, new: str) -> None:
    path.write_text(path.read_text().replace(old, new))


def t4_of_faulty_campaign(program: Path, folder: Path) -> str:
    shutil.copytree(ROOT / "tests/tuner/data/twice", folder, dirs_exist_ok=True)
    edit(folder / "plain.cu", "// Tests put faults here.", FAULTS)
    edit(folder / "plain.yaml", "[1, 2, 4, 8]", "[1, 2, 4, 8, 16]")
    edit(folder / "plain.yaml", "steps:", "constants: [threads]\nsteps:")
    database = ["--device", "host", "--db", "t4.db"]
    tune = ["tune", "twice.yaml", "n=16", "--strategy", "exhaustive", "--timeout", "1s"]
    subprocess.run([program, *tune, *database], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    trials = ["trials", "twice", "--format", "t4"]
    return subprocess.check_output([program, *trials, *database], cwd=folder, text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds T4-results-schema.json")
    parser.add_argument("--program", type=Path, default=ROOT / "build/tilesmith")
    arguments = parser.parse_args()
    schema = json.loads((arguments.folder / "T4-results-schema.json").read_text())
    with tempfile.TemporaryDirectory() as folder:
        file = json.loads(t4_of_faulty_campaign(arguments.program.resolve(), Path(folder)))
    jsonschema.validate(file, schema)
    kinds = sorted({result["invalidity"] for result in file["results"]})
    if kinds != ["compile", "correct", "correctness", "runtime"]:
        raise SystemExit(f"the campaign has only these kinds of result: {kinds}")
    print(f"{len(file['results'])} results are valid: {', '.join(kinds)}")


if __name__ == "__main__":
    main()
