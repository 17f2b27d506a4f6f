"""`stoker.pack` stores what the data set gives, and one version of it."""

import contextlib
import mmap
import multiprocessing
import os
import random
import socket
import sqlite3
import subprocess
import tarfile
import threading
import zipfile

import numpy as np
import pytest
import stoker
from support.data_files import batches, column, digest, shards

pytestmark = pytest.mark.filterwarnings("error:stoker")

FORK = multiprocessing.get_context("fork")
SIZE = 600


class Made:
    def __init__(self, make, size=SIZE):
        self.make = make
        self.size = size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return self.make(index)


class Handled(Made):
    """Reads through a handle that it opens at once, or on first use."""

    def __init__(self, connect, read, lazy, size=SIZE):
        self.connect = connect
        self.read = read
        self.size = size
        self.handle = None if lazy else connect()

    def make(self, index):
        if self.handle is None:
            self.handle = self.connect()
        return {"id": self.read(self.handle, index)}


def stored(pack, field="id"):
    return column(batches(pack, 500), field)


def interrupt(make, pack, at=SIZE - 20, **options):
    """Leaves most of the shards written."""
    seen = []

    def stop_late(index):
        seen.append(index)
        if seen[-3:] == [at - 2, at - 1, at]:
            raise KeyboardInterrupt
        return make(index)

    with pytest.raises(KeyboardInterrupt):
        stoker.pack(Made(stop_late), pack, **options)
    assert len(list(pack.glob("*.shard"))) > 30


@pytest.mark.parametrize("lazy", [True, False])
def test_workers_do_not_share_a_files_offset(tmp_path, lazy):
    size, width = 20000, 256
    np.repeat(np.arange(size, dtype="i4"), width).tofile(tmp_path / "records")

    def read(file, index):
        file.seek(index * width * 4)
        return np.frombuffer(file.read(width * 4), "i4")

    dataset = Handled(lambda: open(tmp_path / "records", "rb"), read, lazy, size)
    stoker.pack(dataset, tmp_path / "p", workers=4)
    got = np.concatenate([batch["id"] for batch in batches(tmp_path / "p", 5000)])
    assert got.shape == (size, width)
    assert (got == np.arange(size)[:, None]).all()
    assert (dataset[size - 1]["id"] == size - 1).all()


def zip_source(path):
    with zipfile.ZipFile(path, "w") as archive:
        for index in range(SIZE):
            archive.writestr(str(index), f"{index:9000}")
    return lambda: zipfile.ZipFile(path), lambda archive, index: int(archive.read(str(index)))


def tar_source(path):
    with tarfile.open(path, "w") as archive, open(f"{path}.member", "w+b") as member:
        for index in range(SIZE):
            os.pwrite(member.fileno(), b"%9000d" % index, 0)
            member.seek(0)
            archive.addfile(archive.gettarinfo(arcname=str(index), fileobj=member), member)
    return lambda: tarfile.open(path), lambda tar, index: int(tar.extractfile(str(index)).read())


def sqlite_source(path):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("create table items (id integer primary key, text)")
        database.executemany("insert into items values (?, ?)", [(n, str(n)) for n in range(SIZE)])
    query = "select text from items where id = ?"
    return lambda: sqlite3.connect(path), lambda db, n: int(db.execute(query, (n,)).fetchone()[0])


@pytest.mark.parametrize("lazy", [True, False])
@pytest.mark.parametrize("source", [zip_source, tar_source, sqlite_source])
def test_nor_a_handle_inside_a_library(tmp_path, source, lazy):
    stoker.pack(Handled(*source(tmp_path / "source"), lazy), tmp_path / "p", workers=3)
    assert stored(tmp_path / "p") == list(range(SIZE))


@pytest.fixture
def connect(tmp_path):
    """To a server that sends each line back."""

    def echo(connection):
        with connection, contextlib.suppress(OSError):
            while data := connection.recv(100):
                connection.sendall(data)

    def serve():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=echo, args=(server.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        threading.Thread(target=serve, daemon=True).start()
        yield lambda: socket.create_connection(address).makefile("rwb")
        server.shutdown(socket.SHUT_RDWR)


def ask(stream, index, answers=None):
    stream.write(b"%d\n" % index)
    stream.flush()
    return int((answers or stream).readline())


def test_each_worker_makes_its_own_connection(tmp_path, connect):
    stoker.pack(Handled(connect, ask, lazy=True), tmp_path / "p", workers=3)
    assert stored(tmp_path / "p") == list(range(SIZE))


def test_an_open_connection_is_left_to_the_caller_even_if_errors_are_hidden(tmp_path, connect):
    def ask_rarely(stream, index):
        try:
            return ask(stream, index) if index == 301 else index
        except Exception:
            return -1

    with pytest.warns(UserWarning, match="without workers.*socket or pipe"):
        stoker.pack(Handled(connect, ask_rarely, lazy=False), tmp_path / "p", workers=3)
    assert stored(tmp_path / "p") == list(range(SIZE))


def test_a_helper_process_is_left_to_the_caller(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as helper:
        dataset = Made(lambda index: {"id": ask(helper.stdin, index, helper.stdout)})
        with pytest.warns(UserWarning, match="without workers.*socket or pipe"):
            stoker.pack(dataset, tmp_path / "p", workers=3)
    assert stored(tmp_path / "p") == list(range(SIZE))


def test_an_item_that_one_worker_spoils_once_is_not_kept(tmp_path):
    """Stands for a race on shared scratch memory, without leaving it to chance."""
    is_spoilt = mmap.mmap(-1, 1)

    def make(index):
        if index == 301 and not is_spoilt[0]:
            is_spoilt[0] = 1
            return {"id": -1}
        return {"id": index}

    with pytest.warns(UserWarning, match="without workers.*item 301 differs"):
        stoker.pack(Made(make), tmp_path / "p", workers=3)
    assert stored(tmp_path / "p") == list(range(SIZE))


@pytest.mark.parametrize("in_a_worker", [lambda: -1, lambda: 1 / 0])
def test_items_that_only_the_caller_can_make(tmp_path, in_a_worker):
    caller = os.getpid()
    dataset = Made(lambda index: {"id": index if os.getpid() == caller else in_a_worker()})
    with pytest.warns(UserWarning, match="without workers"):
        stoker.pack(dataset, tmp_path / "p", workers=2)
    assert stored(tmp_path / "p") == list(range(SIZE))


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("options", [{}, {"codec": "zstd"}])
def test_a_resumed_pack_holds_the_corrected_labels(tmp_path, workers, options):
    pack, corrected = tmp_path / "p", {10, 112, 312}
    interrupt(lambda index: {"id": np.zeros(64)}, pack, **options)
    before = set(pack.glob("*.shard"))
    dataset = Made(lambda index: {"id": np.full(64, float(index in corrected))})
    stoker.pack(dataset, pack, workers, **options)
    assert {index for index, row in enumerate(stored(pack)) if any(row)} == corrected
    assert len(before - set(shards(pack))) == 3
    assert set(pack.iterdir()) == {*shards(pack), pack / "stoker-pack.json"}


@pytest.mark.parametrize("draw", [random.random, random.SystemRandom().random])
def test_so_does_one_with_allowed_augmentation(tmp_path, draw):
    interrupt(lambda index: {"id": draw()}, tmp_path / "p", allow_random=True)
    dataset = Made(lambda index: {"id": draw() + (index == 301)})
    stoker.pack(dataset, tmp_path / "p", allow_random=True)
    assert [index for index, value in enumerate(stored(tmp_path / "p")) if value >= 1] == [301]


def test_a_damaged_shard_is_written_anew_or_named(tmp_path):
    def damage():
        with open(min((tmp_path / "p").glob("*.shard")), "r+b") as shard:
            shard.write(b"?")

    dataset = Made(lambda index: {"id": index})
    interrupt(dataset.make, tmp_path / "p")
    damage()
    stoker.pack(dataset, tmp_path / "p")
    assert stored(tmp_path / "p") == list(range(SIZE))
    damage()
    with pytest.raises(stoker.Error, match=r"00000-\w+\.shard.*remove the pack"):
        stoker.pack(dataset, tmp_path / "p")


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("noise", [float, random.random])
@pytest.mark.parametrize("change", [lambda x: x + 1, np.float32, lambda x: [x]])
def test_a_finished_pack_does_not_pass_for_newer_data(tmp_path, workers, noise, change):
    options = {"workers": workers, "allow_random": noise is random.random}
    stoker.pack(Made(lambda index: {"id": noise()}), tmp_path / "p", **options)
    before = digest(tmp_path)
    stoker.pack(Made(lambda index: {"id": noise()}), tmp_path / "p", **options)
    newer = Made(lambda index: {"id": change(noise()) if index == 301 else noise()})
    with pytest.raises(stoker.Error, match=r"other data.*item 301 differs"):
        stoker.pack(newer, tmp_path / "p", **options)
    assert digest(tmp_path) == before


def test_fields_that_no_seed_repeats_are_named_and_the_rest_compared(tmp_path):
    def dataset(changed=None):
        return Made(lambda index: {"id": index == changed, "noise": os.urandom(4)})

    stoker.pack(dataset(), tmp_path / "p", allow_random=True)
    with pytest.warns(UserWarning, match="could not be compared.*: noise"):
        stoker.pack(dataset(), tmp_path / "p", allow_random=True)
    with pytest.raises(stoker.Error, match="item 301 differs"):
        stoker.pack(dataset(301), tmp_path / "p", allow_random=True)


def test_a_random_step_that_the_probe_misses(tmp_path):
    dataset = Made(lambda index: {"id": os.urandom(8 if index == 301 else 0)})
    with pytest.raises(stoker.Error, match=r"item 301 differs.*allow_random=True"):
        stoker.pack(dataset, tmp_path / "p")
    stoker.pack(dataset, tmp_path / "p", allow_random=True)
    assert len(stoker.Dataset(tmp_path / "p", framework="numpy")) == SIZE


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_data_that_change_at_any_moment_give_one_version_or_an_error(tmp_path, seed, resumed):
    if resumed:
        interrupt(lambda index: {"id": -(index == 301)}, tmp_path / "p")
    fetches, moment = iter(range(10 * SIZE)), random.Random(seed).randrange(2 * SIZE)
    dataset = Made(lambda index: {"id": int(next(fetches) >= moment)})
    try:
        stoker.pack(dataset, tmp_path / "p")
    except stoker.Error:
        assert not (tmp_path / "p/stoker-pack.json").exists()
        stoker.pack(dataset, tmp_path / "p")
    assert len(set(stored(tmp_path / "p"))) == 1


def pack_at_once(pack, makes, environments):
    """Returns the exit statuses. None fetches for the pack until all have begun to."""
    barrier = FORK.Barrier(len(makes), timeout=60)

    def main(make, environment):
        has_waited = []

        def make_in_step(index):
            if not has_waited and any(pack.glob("stoker-unfinished/locks")):
                has_waited.append(barrier.wait())
            return make(index)

        os.environ.update(environment)
        try:
            stoker.pack(Made(make_in_step), pack)
        except stoker.Error:
            os._exit(2)

    processes = [
        FORK.Process(target=main, args=each) for each in zip(makes, environments, strict=True)
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


@pytest.mark.parametrize("second_port", ["1", "2"])
def test_two_ranks_or_jobs_with_two_versions_do_not_mix_them(tmp_path, second_port):
    (tmp_path / "occupied").touch()
    probed = set()
    with pytest.raises(stoker.Error, match="exists already"):
        stoker.pack(Made(lambda index: probed.add(index) or {"id": 0}), tmp_path)
    # They differ neither in what the probe tries nor in the first rows of a shard.
    changed = {index for index in range(SIZE) if index % 16 > 8} - probed
    versions = [[version * (index in changed) for index in range(SIZE)] for version in (1, 2)]
    statuses = pack_at_once(
        tmp_path / "p",
        [lambda index, version=version: {"id": version[index]} for version in versions],
        [{"RANK": "0", "MASTER_PORT": "1"}, {"RANK": "1", "MASTER_PORT": second_port}],
    )
    assert sorted(statuses) == [0, 2]
    assert stored(tmp_path / "p") == versions[statuses.index(0)]


def test_ranks_of_one_job_all_return_with_a_whole_pack(tmp_path):
    ranks = [{"RANK": str(rank)} for rank in range(3)]
    assert pack_at_once(tmp_path / "p", [lambda index: {"id": index}] * 3, ranks) == [0, 0, 0]
    assert stored(tmp_path / "p") == list(range(SIZE))
    assert set((tmp_path / "p").iterdir()) == {
        *shards(tmp_path / "p"),
        tmp_path / "p/stoker-pack.json",
    }


@pytest.mark.parametrize("things", [[1, "a"], [b"a\0", b"b"], [2**53 + 1, 0.5], [2**63 + 1, -1]])
def test_a_list_that_an_array_would_change_is_refused(tmp_path, things):
    with pytest.raises(stoker.Error, match=r"field x .* would change"):
        stoker.pack([{"x": things}], tmp_path / "p")


@pytest.mark.parametrize("things", [["a", "bc"], [1e300, float("nan")], [[2**60, 0.5]], []])
def test_other_lists_are_kept(tmp_path, things):
    stoker.pack([{"x": things}], tmp_path / "p")
    np.testing.assert_array_equal(stoker.Dataset(tmp_path / "p", framework="numpy")[0]["x"], things)
