import numpy as np
import pytest
import stoker
from support.data_files import packed, write_speech


@pytest.fixture(scope="session")
def speech(tmp_path_factory):
    """Shared between tests, so none may change it."""
    return write_speech(tmp_path_factory.mktemp("data") / "speech", 50)


@pytest.fixture(scope="session")
def speech_pack(speech):
    return packed(speech, "--shard-size", "100kB")


@pytest.fixture(scope="session")
def numbered_pack(tmp_path_factory):
    """1,003 records of 1 KB, sorted by their ten labels."""
    records = [{"id": n, "label": n * 10 // 1003, "row": np.full(128, n)} for n in range(1003)]
    path = tmp_path_factory.mktemp("data") / "numbered.pack"
    stoker.pack(records, path)
    return path


@pytest.fixture(autouse=True)
def cache_apart(tmp_path_factory, monkeypatch):
    """Keeps the indexes of the tests' shards out of the user's own cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
