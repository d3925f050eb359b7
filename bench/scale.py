#!/usr/bin/env python3
"""Measure how tilesmith fares as trials accumulate.

database: the times of `best`, `export` and resuming, with 100,000 and 1,000,000 trials. One small
          GEMM is tuned, and its rows are copied to other problems. One trial in a hundred is wrong.
memory:   the tuner's, its worker's and the card's, during one search of 10,000 trials. The exit
          status is 1 if any of them grows by more than 6 MiB after the first 1,000.
"""

import argparse
import json
import os
import resource
import signal
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

BENCH = Path(__file__).resolve().parent
SIZES = [(100, 1000), (1000, 1000), (100, 10_000)]  # Problems, and the trials of each.
GEMM = ["gemm", "n=16", "k=64", "dtype=f32"]
MILESTONES = [1000, 2500, 5000, 7500, 10_000]
MOST_GROWTH_MIB = 6

# Problem `m` gets :each trials and, but for the last, a winner. The copies are slow, so that a final
# race needs no new binary. The wrong ones are variants of their own, which refute no other.
COPY_PROBLEM = """
INSERT INTO problems SELECT :m, operation, replace(key, 'm=1 ', 'm=' || :m || ' '), attributes
FROM problems WHERE id = 1 AND :m > 1;

INSERT INTO trials (run_id, problem_id, source_id, parameters, stage, outcome, reason, ms, samples,
                    seconds, registers, spill_bytes, shared_bytes, occupancy)
SELECT run_id, :m, source_id, iif(i % 100, variant, 'wrong=' || :m || '_' || i), 'search',
       iif(i % 100, 'ok', 'wrong_result'), iif(i % 100, '', '12 of 16 elements of C are wrong'),
       iif(i % 100, 100 + i, NULL), '[0.0123456,0.0123457,0.0123458]', 0.0065, 128, 0, 4096, 0.5
FROM trials CROSS JOIN variants WHERE trials.id = :winner AND i < :each;

INSERT INTO trials (run_id, problem_id, source_id, parameters, stage, outcome, reason, ms, samples,
                    seconds)
SELECT run_id, :m, source_id, parameters, iif(:last, 'search', stage), outcome, reason, ms, samples, 0
FROM trials WHERE id = :winner;

INSERT INTO kernels (trial_id, binary_hash, plan, atomics, low_ms, high_ms, floor_ms, flops, bytes)
SELECT last_insert_rowid(), binary_hash, plan, atomics, low_ms, high_ms, floor_ms, flops, bytes
FROM kernels WHERE trial_id = :winner AND NOT :last
"""


def output(*command: str) -> str:
    """Return the results of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def fill(path: Path, variants: list[str], problems: int, each: int) -> None:
    """Copy seed.db's one problem. The last copy is as a kill before its final race leaves it."""
    with closing(sqlite3.connect("seed.db")) as seed, closing(sqlite3.connect(path)) as database:
        seed.backup(database)
        (winner,) = database.execute("SELECT trial_id FROM winners").fetchone()
        database.execute("CREATE TEMP TABLE variants (i INTEGER PRIMARY KEY, variant)")
        rows = ((i, variants[i % len(variants)]) for i in range(1, each))
        database.executemany("INSERT INTO variants VALUES (?, ?)", rows)
        for m in range(1, problems + 1):
            values = {"m": m, "each": each, "winner": winner, "last": m == problems}
            for statement in COPY_PROBLEM.split(";"):
                database.execute(statement, values)
        database.commit()


def resume(tilesmith: str, problems: int) -> None:
    """Run the whole campaign, until the problem that was cut short has its winner."""
    sizes = {"m": list(range(1, problems + 1)), "n": 16, "k": 64, "dtype": "f32"}
    Path("all.yaml").write_text(json.dumps({"operation": "gemm", "problems": sizes}))
    command = [tilesmith, "tune", "all.yaml", "--family", "portable", "--budget", "1ms"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tuner:
        assert tuner.stderr is not None
        won = (f"[{problems}/{problems}]" in line and " after " in line for line in tuner.stderr)
        if not any(won):
            raise SystemExit("the resumed problem got no winner")
        tuner.send_signal(signal.SIGINT)
        tuner.stderr.read()
    with closing(sqlite3.connect(os.environ["TILESMITH_DB"])) as database, database:
        database.execute(
            "DELETE FROM kernels WHERE trial_id IN (SELECT id FROM trials WHERE problem_id = ?)",
            (problems,),
        )


def show_time(name: str, action: Callable[[], object]) -> None:
    """Print the medians of five runs. The processor's time includes the workers'."""
    walls, cpus = [], []
    for _ in range(5):
        start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        action()
        walls.append(time.perf_counter() - start)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpus.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    wall, cpu = (1000 * statistics.median(each) for each in (walls, cpus))
    print(f"  {name:<18}{wall:6.0f} ms, CPU {cpu:5.0f} ms", flush=True)


def time_commands(tilesmith: str, variants: list[str], problems: int, each: int) -> None:
    """Time each command on a database of one size."""
    path = Path(os.environ["TILESMITH_DB"])
    fill(path, variants, problems, each)
    print(f"{problems * each:,} trials of {problems:,} problems, {path.stat().st_size >> 20} MiB")
    show_time("best", lambda: output(tilesmith, "best"))
    show_time("best, one problem", lambda: output(tilesmith, "best", *GEMM, "m=7"))
    show_time("best, nearest", lambda: output(tilesmith, "best", *GEMM, "m=7777"))
    show_time("export", lambda: output(tilesmith, "export", "gemm", "-o", "gemm.hpp"))
    show_time("resume", lambda: resume(tilesmith, problems))
    path.unlink()


def database(tilesmith: str) -> None:
    """Time the commands at each size."""
    problem = [*GEMM, "m=1", "--family", "portable"]
    output(tilesmith, "tune", *problem, "--trials", "1", "--db", "seed.db")
    space = json.loads(output(tilesmith, "space", *problem, "--format", "json"))
    won = json.loads(output(tilesmith, "best", "--db", "seed.db", "--format", "json"))[0]
    variants = [row["parameters"] for row in space if row["parameters"] != won["parameters"]]
    for problems, each in SIZES:
        time_commands(tilesmith, variants, problems, each)


def resident_mib(process: Path) -> float:
    """Return the memory of a process, given its folder in /proc."""
    return int((process / "statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def worker_of(tuner: int) -> Path:
    """Return the folder in /proc of the tuner's child that holds the device."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has just ended.
            is_child = f"PPid:\t{tuner}\n" in (process / "status").read_text()
            if is_child and b"measure-worker" in (process / "cmdline").read_bytes():
                return process
    raise SystemExit("the tuner has no worker")


def memory_mib(tuner: int, device: str) -> dict[str, float]:
    """Return what is in use now."""
    used = {"tuner": resident_mib(Path(f"/proc/{tuner}")), "worker": resident_mib(worker_of(tuner))}
    if device.startswith("cuda"):
        card = ["--id", device.partition(":")[2] or "0", "--format=csv,noheader,nounits"]
        used["card"] = float(output("nvidia-smi", "--query-gpu=memory.used", *card))
    return used


def trials_stored() -> int:
    """Return how many there are so far."""
    uri = f"file:{os.environ['TILESMITH_DB']}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            return int(connection.execute("SELECT count(*) FROM trials").fetchone()[0])
    except sqlite3.OperationalError:  # It is yet to be made.
        return 0


def memory(tilesmith: str, device: str, strategy: str) -> None:
    """Watch one search, and stop it at the last milestone."""
    command = [tilesmith, "tune", str(BENCH / "dawdle/operation.yaml"), "n=8", "--trials", "19000"]
    readings = []
    start = time.perf_counter()
    with subprocess.Popen([*command, "--strategy", strategy]) as tuner:
        try:
            for milestone in MILESTONES:
                while (trials := trials_stored()) < milestone:
                    if tuner.poll() is not None:
                        raise SystemExit("the search ended early")
                    time.sleep(0.1)
                readings.append(memory_mib(tuner.pid, device))
                figures = ", ".join(f"{name} {mib:.1f} MiB" for name, mib in readings[-1].items())
                seconds = time.perf_counter() - start
                print(f"{trials:6,} trials after {seconds:3.0f} s: {figures}", flush=True)
        finally:
            start = time.perf_counter()
            tuner.send_signal(signal.SIGINT)
    print(f"Ctrl-C took {time.perf_counter() - start:.2f} s")
    if any(readings[-1][name] > first + MOST_GROWTH_MIB for name, first in readings[0].items()):
        raise SystemExit("memory grows with the trials")


def main() -> None:
    """Run the benchmark that the command line names."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=["database", "memory"])
    parser.add_argument("--device", default="host", help="default: host")
    parser.add_argument("--strategy", default="guided", help="for `memory` (default: guided)")
    parser.add_argument("--tilesmith", type=Path, default=BENCH.parent / "build/tilesmith")
    options = parser.parse_args()
    tilesmith = str(options.tilesmith.resolve())
    os.environ.update(TILESMITH_DEVICE=options.device, TILESMITH_DB="scale.db")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if options.benchmark == "database":
            database(tilesmith)
        else:
            memory(tilesmith, options.device, options.strategy)


if __name__ == "__main__":
    main()
