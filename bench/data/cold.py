"""Padded speech batches from the disk, against that disk's sequential speed. In MB/s."""

import functools
import mmap
import os
from pathlib import Path

import stoker
from harness import THREADS, compare, evict, pack, race, workspace
from speech_files import BATCH, FIELDS, write_speech

PIECE = 8 << 20


def read_in_sequence(folder: Path, flags: int) -> float:
    total = 0
    with mmap.mmap(-1, PIECE) as aligned:
        for path in sorted(folder.glob("*.shard")):
            with open(os.open(path, os.O_RDONLY | flags), "rb", buffering=0) as file:
                for _ in range(0, path.stat().st_size, PIECE):
                    total += file.readinto(aligned)
    return total / 1e6


def load(path: Path, shuffle: object, still_open: list[stoker.Loader]) -> float:
    loader = stoker.Loader(path, BATCH, shuffle=shuffle, threads=THREADS, fields=FIELDS)
    still_open.append(loader)  # Closing the pack is no part of an epoch.
    for _ in loader:
        pass
    return sum(shard.stat().st_size for shard in path.glob("*.shard")) / 1e6


def main() -> None:
    with workspace(__doc__) as (root, rounds):
        packed = pack(write_speech(root / "speech", 8000))
        loaders: list[stoker.Loader] = []
        contenders = {
            "global shuffle": functools.partial(load, packed, True, loaders),
            "blocks": functools.partial(load, packed, "blocks", loaders),
            "sequential, through the cache": functools.partial(read_in_sequence, packed, 0),
            "sequential, direct": functools.partial(read_in_sequence, packed, os.O_DIRECT),
        }
        rates = race(contenders, rounds, before=lambda: (loaders.clear(), evict(packed)))
        for name, goal in [("global shuffle", 0.8), ("blocks", None)]:
            compare(rates, name, "sequential, through", goal)
            compare(rates, name, "sequential, direct", goal)


if __name__ == "__main__":
    main()
