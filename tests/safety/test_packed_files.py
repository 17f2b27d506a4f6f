"""`stoker data pack` and `repack` hold one version of their files, whatever their dates say."""

import contextlib
import fcntl
import os
import shutil
import subprocess

import numpy as np
import pytest
from support.data_files import batches, column, digest, place, refusal, run_data, shards
from support.jobs import STOKER, wait_until

SIZE = 8
ORIGINAL = list(range(SIZE))
CHANGED = [0, -1, *range(2, SIZE)]


@contextlib.contextmanager
def within_one_tick(path):
    before = path.stat()
    yield
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def rewrite(path):
    with within_one_tick(path):
        np.save(path, -1)


def replace(path):
    with within_one_tick(path):
        np.save(path.parent.with_name("new.npy"), -1)
        path.parent.with_name("new.npy").replace(path)


def write_through_a_map(path):
    with within_one_tick(path):
        np.load(path, mmap_mode="r+")[...] = -1


def save_later(path):
    np.save(path, -1)
    os.utime(path, (1, 1))


CHANGES = [rewrite, replace, write_through_a_map, save_later]


@pytest.fixture
def words(tmp_path):
    """Of a command that writes a shard for each file."""
    for number in range(SIZE):
        np.save(place(tmp_path, f"set/{number}.npy"), number)
    return ["pack", f"id={tmp_path / 'set'}", "-o", tmp_path / "p", "--shard-size", "1"]


@contextlib.contextmanager
def waiting_at_the_last_shard(words, pack):
    with open(place(pack, "stoker-unfinished/locks"), "w") as locks:
        fcntl.lockf(locks, fcntl.LOCK_EX, 1, SIZE - 1)
        process = subprocess.Popen([STOKER, "data", *words], stderr=subprocess.PIPE, text=True)
        wait_until(lambda: len(list(pack.glob("*.shard"))) == SIZE - 1, 60)
        yield process


@pytest.mark.parametrize("change", CHANGES)
def test_a_resumed_pack_holds_the_new_file(tmp_path, words, change):
    pack = tmp_path / "p"
    with waiting_at_the_last_shard(words, pack) as process:
        process.kill()
        process.communicate()
    before = set(pack.glob("*.shard"))
    change(tmp_path / "set/1.npy")
    run_data(*words)
    assert column(batches(pack, SIZE)) == CHANGED
    assert len(before - set(shards(pack))) == 1
    assert set(pack.iterdir()) == {*shards(pack), pack / "stoker-pack.json"}
    assert "already" in run_data(*words).stderr


@pytest.mark.parametrize("change", CHANGES)
def test_a_finished_pack_does_not_pass_for_the_new_file(tmp_path, words, change):
    run_data(*words)
    before = digest(tmp_path / "p")
    change(tmp_path / "set/1.npy")
    assert "1.npy is not stored there as it is now" in refusal(*words)
    assert digest(tmp_path / "p") == before


@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_changes_during_the_run_leaves_the_pack_unfinished(tmp_path, words, change):
    with waiting_at_the_last_shard(words, tmp_path / "p") as process:
        change(tmp_path / "set/1.npy")
    assert "1.npy: changed while it was being packed" in process.communicate()[1]
    assert "unfinished" in refusal("verify", tmp_path / "p")
    run_data(*words)
    assert column(batches(tmp_path / "p", SIZE)) == CHANGED


def test_so_does_a_write_that_moves_no_date_at_all(tmp_path, words):
    mapped = np.load(tmp_path / "set/1.npy", mmap_mode="r+")
    mapped[...] = 1  # The kernel dates only the first write to a page.
    with waiting_at_the_last_shard(words, tmp_path / "p") as process:
        mapped[...] = -1
    process.communicate()
    run_data(*words)
    assert column(batches(tmp_path / "p", SIZE)) == CHANGED


def test_what_leaves_the_bytes_alone_is_no_change(tmp_path, words):
    with waiting_at_the_last_shard(words, tmp_path / "p") as process:
        (tmp_path / "set/1.npy").chmod(0o600)
    process.communicate()
    assert process.returncode == 0
    (tmp_path / "set").rename(tmp_path / "old")
    shutil.copytree(tmp_path / "old", tmp_path / "set", copy_function=shutil.copyfile)
    assert "already" in run_data(*words).stderr
    assert column(batches(tmp_path / "p", SIZE)) == ORIGINAL


def test_a_file_that_was_left_out_and_is_repaired_is_a_change(tmp_path, words):
    path = tmp_path / "set/1.npy"
    whole = path.read_bytes()
    path.write_bytes(bytes(len(whole)))
    run_data(*words, "--skip-bad")
    assert "already" in run_data(*words, "--skip-bad").stderr
    with within_one_tick(path):
        path.write_bytes(whole)
    assert "other data" in refusal(*words, "--skip-bad")


def test_a_damaged_shard_is_written_anew(tmp_path, words):
    with waiting_at_the_last_shard(words, tmp_path / "p") as process:
        process.kill()
        process.communicate()
    with open(min((tmp_path / "p").glob("*.shard")), "r+b") as shard:
        shard.write(b"?")
    run_data(*words)
    assert column(batches(tmp_path / "p", SIZE)) == ORIGINAL


@pytest.mark.parametrize("is_readable", [True, False])
def test_repack_adds_nothing_beside_a_stale_result(tmp_path, is_readable):
    for number in range(SIZE):
        np.savez(place(tmp_path, f"in/{number}.npz"), id=number)
    words = ["repack", tmp_path / "in", "-o", tmp_path / "out", "--skip-bad"]
    run_data(*words)
    (tmp_path / "out/0.npz").unlink()
    before, path = digest(tmp_path / "out"), tmp_path / "in/7.npz"
    with within_one_tick(path):
        np.savez(path, id=-1) if is_readable else path.write_bytes(bytes(path.stat().st_size))
    assert "out/7.npz" in refusal(*words)
    assert digest(tmp_path / "out") == before
