"""Packs and shards from a web server that misbehaves and, among the slow tests, from MinIO."""

import http.client
import http.server
import itertools
import re
import shutil
import socket
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stoker
from object_store import KEYS, far_away, s3_server
from support.data_files import batches, column, items, shards, write_shards
from support.jobs import wait_until


class StandInWebServer(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        path = self.server.folder / self.path.partition("?")[0].lstrip("/")
        if not path.is_file():
            return self.send_error(404)
        content = path.read_bytes()
        wanted = self.server.has_ranges and re.match(
            r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")
        )
        part = content[int(wanted[1]) : int(wanted[2]) + 1] if wanted else content
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", len(part))
        self.send_header("ETag", f'"{zlib.crc32(content)}"')
        self.end_headers()
        return part

    def do_GET(self):
        part = self.do_HEAD() or b""
        self.server.sent.append(len(part))
        self.server.may_answer.wait()
        is_cut = self.server.cut_every and len(self.server.sent) % self.server.cut_every == 0
        self.wfile.write(part[: len(part) // 2] if is_cut else part)


@pytest.fixture
def web(tmp_path, numbered_pack):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), StandInWebServer) as server:
        server.folder, server.sent, server.cut_every, server.has_ranges = (
            tmp_path / "served",
            [],
            0,
            True,
        )
        server.may_answer = threading.Event()
        server.may_answer.set()
        server.url = f"http://127.0.0.1:{server.server_port}"
        shutil.copytree(numbered_pack, server.folder / "a.pack")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def rows_in(loader):
    return [(batch["id"].tolist(), batch["row"].sum()) for batch in loader]


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("shuffle", "cut_every", "has_ranges"), [(True, 3, True), ("blocks", 0, False)]
)
def test_a_pack_gives_what_it_gives_locally(
    web, numbered_pack, tmp_path, shuffle, cut_every, has_ranges
):
    web.cut_every, web.has_ranges = cut_every, has_ranges
    options = {"shuffle": shuffle, "rank": 1, "world_size": 2, "block_bytes": 50_000}
    local, remote = (
        batches(numbered_pack, 50, **options),
        batches(web.url + "/a.pack", 50, cache=tmp_path / "cache", **options),
    )
    list(itertools.islice(local, 3))
    remote.load_state_dict(local.state_dict())
    local.load_state_dict(local.state_dict())
    assert rows_in(remote) == rows_in(local)


def test_ranks_share_the_cache_and_a_later_run_fetches_nothing(web, tmp_path):
    write_shards(web.folder, 90, 30)

    def read(rank):
        return column(
            batches(
                web.url + "/part-{000..002}.tar",
                8,
                shuffle=True,
                rank=rank,
                world_size=2,
                cache=tmp_path / "cache",
            ),
            "label",
        )

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(read, (0, 1))
    assert sorted(first + second) == list(range(90))
    assert sum(web.sent) == sum(path.stat().st_size for path in web.folder.glob("*.tar"))
    web.sent.clear()
    assert (read(0), web.sent) == (first, [])
    for path in (tmp_path / "cache").rglob("*"):
        if path.is_file() and path.stat().st_size > 500:
            path.write_bytes(
                bytes(byte ^ (at % 499 == 0) for at, byte in enumerate(path.read_bytes()))
            )
    assert read(0) == first


def test_the_cache_keeps_to_its_bound_and_one_that_cannot_be_written_costs_only_time(web, tmp_path):
    stoker.pack([{"id": n, "row": np.full(4000, n)} for n in range(200)], web.folder / "b.pack")
    expected = rows_in(batches(web.folder / "b.pack", 20, shuffle="blocks", block_bytes=300_000))
    (tmp_path / "file").touch()
    for cache in (tmp_path / "cache", tmp_path / "file" / "cache"):
        assert (
            rows_in(
                batches(
                    web.url + "/b.pack",
                    20,
                    shuffle="blocks",
                    block_bytes=300_000,
                    cache=cache,
                    cache_bytes="2MB",
                )
            )
            == expected
        )
    assert 0 < size_of(tmp_path / "cache") <= 2e6


def test_an_object_that_changes_or_is_damaged_is_an_error(web, tmp_path):
    stoker.pack([{"id": n, "row": np.full(4000, n)} for n in range(200)], web.folder / "b.pack")
    opened = batches(
        web.url + "/b.pack", 20, cache=tmp_path / "cache", cache_bytes=1, buffer_bytes=1
    )
    assert len(column(opened)) == 200
    for shard in shards(web.folder / "b.pack"):
        content = bytearray(shard.read_bytes())
        content[len(content) // 3] ^= 1
        shard.write_bytes(content)
    with pytest.raises(stoker.Error, match="has changed since it was opened"):
        column(opened)
    with pytest.raises(stoker.Error, match=r"checksum|damaged"):
        column(batches(web.url + "/b.pack", 20, cache=tmp_path / "cache"))


def test_a_pass_that_is_dropped_does_not_wait_for_a_silent_server(web, tmp_path):
    loader = batches(web.url + "/a.pack", 20, cache=tmp_path / "cache")
    web.may_answer.clear()
    asked = len(web.sent)
    passing = iter(loader)
    wait_until(lambda: len(web.sent) > asked)
    del passing
    web.may_answer.set()
    assert column(loader) == list(range(1003))


def test_a_missing_object_is_named_without_its_key(web):
    with pytest.raises(stoker.Error, match=r"b\.tar.*does not exist") as raised:
        items(
            web.url.replace("//", "//ann:0123456789abcdef@")
            + "/b.tar?X-Amz-Signature=0123456789abcdef"
        )
    assert "0123456789abcdef" not in str(raised.value)


@pytest.mark.slow
def test_s3_with_latency_and_dropped_connections(tmp_path, numbered_pack, monkeypatch):
    import s3fs

    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    pattern = write_shards(tmp_path / "up", 200, 20)
    pq.write_table(pa.table({"id": range(50)}), tmp_path / "up" / "a.parquet", row_group_size=9)
    shutil.copytree(numbered_pack, tmp_path / "up" / "a.pack")
    with s3_server(tmp_path) as port, far_away(port, 0.02, 0.15) as (url, drops):
        bucket = s3fs.S3FileSystem(endpoint_url=f"http://127.0.0.1:{port}")
        bucket.mkdir("data")
        bucket.put(f"{tmp_path}/up/", "data", recursive=True)
        options = {"cache": tmp_path / "cache", "storage_options": {"endpoint_url": url}}
        for shuffle in (True, "blocks"):
            assert rows_in(batches("s3://data/a.pack", 50, shuffle=shuffle, **options)) == rows_in(
                batches(numbered_pack, 50, shuffle=shuffle)
            )
        np.testing.assert_equal(items("s3://data/part-*.tar", **options), items(pattern))
        assert column(batches("s3://data/*.parquet", 7, **options)) == list(range(50))
        assert drops.value > 5
        opened = batches(
            "s3://data/part-*.tar", 8, shuffle=True, **options, cache_bytes=1, buffer_bytes=1
        )
        bucket.copy("data/part-001.tar", "data/part-000.tar")
        with pytest.raises(stoker.Error, match=r"part-000\.tar.*has changed"):
            list(opened)
        with pytest.raises(stoker.Error, match="access is refused"):
            items("s3://data/a.pack", storage_options={"endpoint_url": url, "anon": True})


@pytest.fixture
def google_bucket(monkeypatch):
    """In an emulator on loopback. Gives a function that uploads a file."""
    from gcp_storage_emulator.server import create_server

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{port}")
    # Otherwise gcsfs asks about the bucket over gRPC, which the emulator does not speak.
    monkeypatch.setenv("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")

    def upload(path, name):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        target = f"/upload/storage/v1/b/data/o?uploadType=media&name={name}"
        connection.request("POST", target, path.read_bytes(), {"Content-Type": "application/x-raw"})
        assert connection.getresponse().status == 200

    with create_server("127.0.0.1", port, in_memory=True, default_bucket="data"):
        yield upload


@pytest.mark.slow
def test_googles_store_through_an_emulator(tmp_path, numbered_pack, google_bucket):
    pattern = write_shards(tmp_path / "up", 60, 20)
    shutil.copytree(numbered_pack, tmp_path / "up" / "a.pack")
    for path in filter(Path.is_file, (tmp_path / "up").rglob("*")):
        google_bucket(path, path.relative_to(tmp_path / "up"))
    options = {"cache": tmp_path / "cache", "storage_options": {"token": "anon"}}
    assert rows_in(batches("gs://data/a.pack", 50, shuffle=True, **options)) == rows_in(
        batches(numbered_pack, 50, shuffle=True)
    )
    np.testing.assert_equal(items("gs://data/part-*.tar", **options), items(pattern))
    opened = batches(
        "gs://data/part-*.tar", 8, shuffle=True, **options, cache_bytes=1, buffer_bytes=1
    )
    google_bucket(tmp_path / "up" / "part-001.tar", "part-000.tar")
    with pytest.raises(stoker.Error, match=r"part-000\.tar.*has changed"):
        list(opened)
    with pytest.raises(stoker.Error, match="does not exist"):
        items("gs://data/b.tar", **options)
