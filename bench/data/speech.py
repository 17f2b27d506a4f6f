"""Padded speech batches from a warm cache: packed, loose, DataLoader and NumPy memmap."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import stoker
import torch
from harness import THREADS, compare, epochs, pack, race, workspace
from speech_files import BATCH, FIELDS, SpeechFiles, data_loader, write_speech
from torch.utils.data import Subset


class MemmapLoader:
    """Each field is one flat file, with time first so that a sample is one copy."""

    def __init__(self, files: SpeechFiles, folder: Path) -> None:
        self.random = np.random.default_rng(0)
        self.size = len(files)
        self.fields = {}
        columns = zip(*(files[index] for index in range(self.size)), strict=True)
        for name, arrays in zip(FIELDS, columns, strict=True):
            np.save(folder / f"{name}.npy", np.ascontiguousarray(np.concatenate(arrays)))
            flat = np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
            self.fields[name] = flat, np.cumsum([0, *map(len, arrays)])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        order = self.random.permutation(self.size)
        for chosen in np.split(order, range(BATCH, self.size, BATCH)):
            batch = {}
            for name, (flat, offsets) in self.fields.items():
                starts, lengths = offsets[chosen], offsets[chosen + 1] - offsets[chosen]
                padded = np.zeros((len(chosen), lengths.max(), *flat.shape[1:]), flat.dtype)
                for row, start, length in zip(
                    padded, starts.tolist(), lengths.tolist(), strict=True
                ):
                    row[:length] = flat[start : start + length]
                batch[name] = torch.from_numpy(padded)
                batch[name + "_length"] = torch.from_numpy(lengths)
            yield batch


def main() -> None:
    torch.set_num_threads(1)
    with workspace(__doc__) as (root, rounds):
        folder = write_speech(root / "speech", 8000)
        packed, files = pack(folder), SpeechFiles(folder)

        def ours(path: Path) -> stoker.Loader:
            return stoker.Loader(path, BATCH, shuffle=True, threads=THREADS, fields=FIELDS)

        part = Subset(files, range(0, len(files), 4))
        contenders = {
            "pack": epochs(ours(packed), "mel", 3),
            "pack, first epoch": lambda: epochs(ours(packed), "mel")(),
            "loose": epochs(ours(folder), "mel"),
            "memmap": epochs(MemmapLoader(files, root), "mel"),
        }
        for workers in (0, 2, 4):
            contenders[f"DataLoader, {workers} workers"] = epochs(data_loader(part, workers), "mel")
        rates = race(contenders, rounds)
        for name in ("pack", "pack, first epoch"):
            compare(rates, name, "DataLoader", 20)
            compare(rates, name, "memmap", 2)
        compare(rates, "loose", "DataLoader", 5)


if __name__ == "__main__":
    main()
