"""How memory grows with ten times the data, and packing with ten times the fields."""

import gzip
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import stoker
import webdataset
from harness import STOKER, spread, workspace

# Prints the most memory of their own, without mapped files, that it and its helper held.
READER = """
import os, re, stoker, sys
def held(pid):
    children = open(f"/proc/{pid}/task/{pid}/children").read().split()
    own = re.search(r"RssAnon:\\s*(\\d+)", open(f"/proc/{pid}/status").read())[1]
    return int(own) + sum(map(held, children))
options = {"framework": "numpy", "buffer_bytes": "64MB", "cache": sys.argv[2]}
loader = stoker.Loader(sys.argv[1], 64, shuffle=True, **options)
print(max(held(os.getpid()) for batch in loader) // 1000)
"""


def write_shards(folder: Path, count: int) -> None:
    """Each of 10 MB, as tar, gzipped tar and Parquet."""
    folder.mkdir()
    rows = [np.random.default_rng(number).bytes(10_000) for number in range(1000)]
    with webdataset.TarWriter(str(folder / "0.tar")) as writer:
        for number, row in enumerate(rows):
            writer.write({"__key__": str(number), "bin": row})
    (folder / "0.tar.gz").write_bytes(gzip.compress((folder / "0.tar").read_bytes(), 1))
    pq.write_table(pa.table({"bin": rows}), folder / "0.parquet")
    for first in list(folder.iterdir()):
        for number in range(1, count):
            (folder / first.name.replace("0", str(number))).hardlink_to(first)


def seconds_to_pack(root: Path, fields: int) -> tuple[float, float]:
    """From Python, and from npz files."""
    item = {f"field{number}": np.arange(16) for number in range(fields)}
    files = root / f"npz-{fields}"
    if not files.exists():
        files.mkdir()
        for number in range(300):
            np.savez(files / f"{number}.npz", **item)
    start = time.perf_counter()
    stoker.pack([item] * 300, root / "a.pack")
    middle = time.perf_counter()
    subprocess.run(
        [STOKER, "data", "pack", files, "-o", root / "b.pack"], check=True, capture_output=True
    )
    end = time.perf_counter()
    for name in ("a.pack", "b.pack"):
        shutil.rmtree(root / name)
    return middle - start, end - middle


def main() -> None:
    with workspace(__doc__, 5) as (root, rounds):
        for count in (20, 200):
            write_shards(root / str(count), count)
            for suffix in ("tar", "tar.gz", "parquet"):
                held = subprocess.check_output(
                    [sys.executable, "-c", READER, f"{root}/{count}/*.{suffix}", root], text=True
                )
                print(f"{10 * count} MB of {suffix}, with buffer_bytes=64MB: {held.strip()} MB")
        pairs = np.array(
            [(seconds_to_pack(root, 99), seconds_to_pack(root, 990)) for _ in range(rounds)]
        )
        for way, ratios in zip(
            ("stoker.pack", "stoker data pack"), (pairs[:, 1] / pairs[:, 0]).T, strict=True
        ):
            print(f"{way}, 990 fields / 99: {spread(list(ratios), '.1f')}; goal about 10")


if __name__ == "__main__":
    main()
