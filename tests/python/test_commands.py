import os
import pty
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tilesmith


def test_queries_give_flat_rows(gemm_db):
    (winner,) = tilesmith.best("gemm", m=8, db=gemm_db)
    assert winner.items() >= {"m": 8, "dtype": "f32", "match": "exact", "split_k": 4}.items()
    assert winner["ms"] > 0
    assert tilesmith.best("gemm", m=9, n=64, k=256, db=gemm_db)[0]["match"] == "nearest"
    assert tilesmith.best("gemm", {"m": 9}, db=gemm_db) == []
    assert tilesmith.trials("gemm", stage="retry", db=gemm_db) == []
    trials = tilesmith.trials("gemm", stage="search", db=gemm_db)
    assert [(trial["m"], trial["outcome"]) for trial in trials] == [(1, "ok"), (8, "ok")]


def test_a_frameworks_type_is_a_fields_value(gemm_db):
    for dtype in np.float32, np.dtype("f4"):
        assert len(tilesmith.best("gemm", dtype=dtype, db=gemm_db)) == 2
    like_torchs = type("dtype", (), {"__str__": lambda self: "torch.bfloat16"})()
    assert tilesmith._program.text([like_torchs, np.uint8, np.int64]) == "[bf16, u8, i64]"


@pytest.mark.parametrize("family", ["portible", ["portable", "portible"]])
def test_family_is_the_commands_option(family):
    with pytest.raises(tilesmith.InputError, match="did you mean 'portable'"):
        tilesmith.tune("gemm", m=1, n=1, k=1, family=family)


@pytest.mark.filterwarnings("error")
def test_export_writes_a_header_but_not_over_a_source(gemm_db):
    tilesmith.export("gemm", "gemm.hpp", db=gemm_db, namespace="mine")
    assert "namespace mine" in Path("gemm.hpp").read_text()
    Path("kernel.cu").write_text("int x;")
    with pytest.raises(tilesmith.InputError, match="^the output would overwrite"):
        tilesmith.export("gemm", "kernel.cu", db=gemm_db)
    assert Path("kernel.cu").read_text() == "int x;"


def test_failures_have_the_messages_of_the_command_line(gemm_db):
    with pytest.raises(ValueError, match="^unknown operation 'gem'; did you mean 'gemm'"):
        tilesmith.tune("gem", m=1)
    with pytest.raises(tilesmith.InputError, match="m must be at least 1"):
        tilesmith.tune("gemm", m=[1, 0], n=1, k=1)
    with pytest.raises(tilesmith.JobError, match="has no results for apsp"):
        tilesmith.best("apsp", db=gemm_db)
    for read in (tilesmith.load, tilesmith.best):
        with pytest.raises(tilesmith.InputError, match="absent.db"):
            read(db="absent.db")
    assert os.listdir() == []


def test_a_message_is_found_among_a_terminals_progress(monkeypatch):
    ours, theirs = pty.openpty()
    with open(ours, "rb"), open(theirs, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        with pytest.raises(tilesmith.InputError, match="^unknown operation 'gem'"):
            tilesmith.tune("gem")
        assert b"tilesmith: unknown" in os.read(ours, 1000)


def test_the_command_has_the_version_of_the_package():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    printed = subprocess.check_output([sys.executable, "-m", "tilesmith", "--version"], text=True)
    assert printed.split()[-1] == tilesmith.__version__ == project["version"]


def test_the_command_is_told_of_nvidias_wheels(tmp_path, monkeypatch):
    library = tmp_path / "nvidia/cu13/lib"
    library.mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path)
    assert str(library) in tilesmith._program.environment()["TILESMITH_CUDA_LIBRARIES"].split(":")
