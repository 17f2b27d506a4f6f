"""A damaged pack raises an error that names the shard, and never gives wrong data."""

import os
import random
import re
import shutil

import numpy as np
import pytest
import stoker
from support.data_files import batches, column, refusal, run_data, run_python, shards


@pytest.fixture
def pack(numbered_pack, tmp_path):
    return shutil.copytree(numbered_pack, tmp_path / "copy.pack")


def flip(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 4]))


def read_and_check(batches):
    for batch in batches:
        assert (batch["row"] == batch["id"][:, None]).all()


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_a_changed_value_is_found(pack, shuffle):
    shard = shards(pack)[3]
    flip(shard, 5000)
    with pytest.raises(stoker.Error, match=f"{shard.name}.*field row.*checksum"):
        read_and_check(batches(pack, 10, shuffle=shuffle))
    assert len(column(batches(pack, 10, fields=["id"]))) == 1003
    assert shard.name in run_data("verify", pack, status=1).stderr


@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_no_changed_byte_anywhere_gives_wrong_data_or_passes_verify(tmp_path, codec):
    pack = tmp_path / "p"
    records = [{"id": n, "row": np.full(n + 9, n), "key": f"k{n}"} for n in range(4)]
    stoker.pack(records, pack, codec=codec)
    expected = repr(list(batches(pack, 4)))
    chooser = random.Random(0)
    for path in pack.iterdir():
        for offset in range(path.stat().st_size):
            flip(path, offset)
            try:
                assert repr(list(batches(pack, 4, threads=1))) == expected
            except stoker.Error as error:
                assert path.name in str(error)
            if chooser.random() < 0.02:
                run_data("verify", pack, status=1 if path.suffix == ".shard" else 2)
            flip(path, offset)


@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 100)])
def test_a_lost_or_short_shard_is_found_on_opening(pack, harm):
    harmed = shards(pack)[-2:]
    for shard in harmed:
        harm(shard)
    with pytest.raises(stoker.Error, match=harmed[0].name):
        batches(pack, 10)
    report = run_data("verify", pack, status=1)
    assert all(shard.name in report.stderr for shard in harmed)


@pytest.mark.parametrize("shuffle", [True, "blocks"])
@pytest.mark.parametrize("cut", [1, 3000, 10**9])
def test_a_shard_that_is_cut_while_open(pack, shuffle, cut):
    loader = batches(pack, 10, shuffle=shuffle)
    read_and_check(loader)
    shard = shards(pack)[5]
    os.truncate(shard, max(0, shard.stat().st_size - cut))
    with pytest.raises(stoker.Error, match=f"{shard.name}.*cut short"):
        read_and_check(loader)


def test_a_shard_that_is_overwritten_while_open(pack):
    dataset = stoker.Dataset(pack)
    assert dataset[0]["id"] == 0
    first, second = shards(pack)[:2]
    shutil.copyfile(second, first)
    with pytest.raises(stoker.Error, match=first.name):
        dataset[0]


def test_other_bus_errors_still_reach_their_handler(pack):
    script = """
        import faulthandler, mmap, sys, tempfile, stoker
        faulthandler.enable()
        list(stoker.Loader(sys.argv[1], 100, framework="numpy"))
        with tempfile.TemporaryFile() as file:
            file.truncate(8192)
            memory = mmap.mmap(file.fileno(), 0)
            file.truncate(0)
            memory[5000]
    """
    done = run_python(script, pack)
    assert done.returncode == -7
    assert "Fatal Python error: Bus error" in done.stderr


def test_a_later_format_asks_for_an_upgrade(pack):
    path = pack / "stoker-pack.json"
    path.write_text(re.sub(r'"version": 1', '"version": 2', path.read_text()))
    assert "upgrade" in refusal("verify", pack)
