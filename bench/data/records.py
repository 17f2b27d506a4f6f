"""Shuffled batches of 256 records of 3 KB, against NumPy's fancy indexing on a memmap."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import stoker
import torch
from harness import THREADS, compare, epochs, race, workspace

RECORDS = 200_000
BATCH = 256


class FancyIndexing:
    def __init__(self, table: Any) -> None:
        self.table = np.asarray(table)
        self.random = np.random.default_rng(0)

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:
        order = self.random.permutation(RECORDS)
        for start in range(0, RECORDS, BATCH):
            yield {"x": torch.from_numpy(self.table[order[start : start + BATCH]])}


def main() -> None:
    with workspace(__doc__) as (root, rounds):
        path, packed = root / "records.npy", root / "records.pack"
        if not packed.exists():
            root.mkdir(exist_ok=True)
            np.save(path, np.random.default_rng(0).integers(0, 256, (RECORDS, 3072), np.uint8))
            stoker.pack(np.load(path), packed, names=["x"])

        def ours() -> stoker.Loader:
            return stoker.Loader(packed, BATCH, shuffle=True, threads=THREADS)

        def theirs() -> FancyIndexing:
            return FancyIndexing(np.load(path, mmap_mode="r"))

        contenders = {
            "pack": epochs(ours(), "x", 5),
            "memmap": epochs(theirs(), "x", 5),
            "first epoch, pack": lambda: epochs(ours(), "x")(),
            "first epoch, memmap": lambda: epochs(theirs(), "x")(),
        }
        rates = race(contenders, rounds)
        compare(rates, "pack", "memmap", 1)
        compare(rates, "first epoch, pack", "first epoch, memmap", 1)


if __name__ == "__main__":
    main()
