"""The work of jpeg.py, for a first epoch from MinIO at 20 ms latency. See install-competitors.

Each contender runs in a new process with an empty cache, and is timed from opening its data set.
"""

import contextlib
import io
import itertools
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import stoker
import torch
from harness import THREADS, compare, pack, spread, workspace
from jpeg import write_photos
from jpeg_rivals import BATCH
from PIL import Image
from shards import CHAIN, THEIR_CHAIN, write_shards
from torchvision.datasets import ImageFolder

sys.path.append(str(Path(__file__).resolve().parents[1]))
from object_store import KEYS, far_away, s3_server

PHOTOS = 5760
CHUNK_BYTES = 16 << 20


def decoded(item: dict[str, Any]) -> dict[str, Any]:
    return {
        "image": THEIR_CHAIN(Image.open(io.BytesIO(item["jpg"])).convert("RGB")),
        "label": item["label"],
    }


def ours(url: str) -> Callable[[str], Iterable[Any]]:
    return lambda cache: stoker.Loader(
        url, BATCH, shuffle=True, threads=THREADS, transforms={"image": CHAIN}, cache=cache
    )


def litdata_loaders(items: list[dict[str, Any]], folder: Path) -> dict[str, Any]:
    import litdata

    # Its fastest client otherwise insists on TLS.
    litdata.streaming.downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True

    if not folder.exists():
        cache = litdata.streaming.Cache(str(folder), chunk_bytes=CHUNK_BYTES)
        for number, item in enumerate(items):
            cache[number] = item
        cache.done()
        cache.merge()

    def make(workers: int) -> Callable[[str], Iterable[Any]]:
        return lambda cache: litdata.StreamingDataLoader(
            litdata.StreamingDataset(
                "s3://data/litdata", cache_dir=cache, shuffle=True, transform=decoded
            ),
            batch_size=BATCH,
            num_workers=workers,
        )

    return {f"rival: LitData, {workers} workers": make(workers) for workers in (2, 3)}


def mosaic_loaders(items: list[dict[str, Any]], folder: Path) -> dict[str, Any]:
    import streaming

    class Photos(streaming.StreamingDataset):
        def __getitem__(self, index: int) -> Any:
            return decoded(super().__getitem__(index))

    if not folder.exists():
        with streaming.MDSWriter(
            out=str(folder), columns={"jpg": "bytes", "label": "int"}, size_limit=CHUNK_BYTES
        ) as writer:
            for item in items:
                writer.write(item)

    def make(workers: int) -> Callable[[str], Iterable[Any]]:
        return lambda cache: torch.utils.data.DataLoader(
            Photos(remote="s3://data/mosaic", local=cache, shuffle=True, batch_size=BATCH),
            BATCH,
            num_workers=workers,
        )

    return {"rival: MosaicML, 2 workers": make(2)}


def in_new_process(work: Callable[[], float]) -> float:
    """0 if it fails."""
    context = multiprocessing.get_context("fork")
    result = context.Value("d")
    process = context.Process(target=lambda: setattr(result, "value", work()))
    process.start()
    process.join()
    return result.value


def first_epoch(make: Callable[[str], Iterable[Any]]) -> float:
    def work() -> float:
        start = time.perf_counter()
        count = sum(len(batch["image"]) for batch in make(cache))
        assert count == PHOTOS
        return count / (time.perf_counter() - start)

    with tempfile.TemporaryDirectory() as cache:
        return in_new_process(work)


def upload(folder: Path, port: int) -> float:
    import s3fs

    bucket = s3fs.S3FileSystem(endpoint_url=f"http://127.0.0.1:{port}")
    bucket.mkdir("data")
    return len(bucket.put(f"{folder}/", "data", recursive=True))


def main() -> None:
    torch.set_num_threads(1)
    os.environ.update(KEYS)
    with workspace(__doc__, 5) as (root, rounds), tempfile.TemporaryDirectory() as server:
        photos, served = write_photos(root / "many-photos", PHOTOS), root / "served"
        if not served.exists():
            served.mkdir()
            pack(photos).rename(served / "photos.pack")
        write_shards(photos, served / "shards")
        contenders = {
            "pack": ours("s3://data/photos.pack"),
            "shards": ours("s3://data/shards/*.tar"),
        }
        items = [
            {"jpg": Path(path).read_bytes(), "label": label}
            for path, label in ImageFolder(photos).samples
        ]
        for name, loaders in (("litdata", litdata_loaders), ("mosaic", mosaic_loaders)):
            with contextlib.suppress(ModuleNotFoundError):
                contenders |= loaders(items, served / name)
        del items
        with s3_server(Path(server)) as port, far_away(port, 0.02) as (url, _):
            assert in_new_process(lambda: upload(served, port))
            os.environ["AWS_ENDPOINT_URL"] = os.environ["S3_ENDPOINT_URL"] = url
            runs = [[first_epoch(make) for make in contenders.values()] for _ in range(rounds)]
        rates = dict(zip(contenders, map(list, zip(*runs, strict=True)), strict=True))
        # MosaicML 0.13 sometimes fails on a shard that is not whole. Such rounds are counted apart.
        assert all(rates["pack"] + rates["shards"])
        for name, values in rates.items():
            finished = [*filter(None, values)] or [0]
            print(f"{name:44} {spread(finished, ',.0f')}; {values.count(0)} failed")
        best = max(
            (name for name in rates if "rival" in name),
            key=lambda name: statistics.median([*filter(None, rates[name])] or [0]),
            default="pack",
        )
        rates = {
            name: [*itertools.compress(rates[name], rates[best])]
            for name in ("pack", "shards", best)
        }
        for name in ("pack", "shards"):
            compare(rates, name, "rival", 1.5)


if __name__ == "__main__":
    main()
