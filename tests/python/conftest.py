import pytest
import tilesmith


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TILESMITH_DEVICE", "host")
    monkeypatch.delenv("TILESMITH_DB", raising=False)


@pytest.fixture(scope="session")
def gemm_db(tmp_path_factory):
    """Tests must not change it. Its winners split k, so they need a workspace."""
    db = tmp_path_factory.mktemp("gemm") / "tuned.db"
    problems = {"m": [1, 8], "n": 64, "k": 256, "dtype": "f32"}
    winners = tilesmith.tune("gemm", **problems, split_k=4, trials=1, device="host", db=db)
    assert [winner["m"] for winner in winners] == [1, 8]
    return db
