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
    """Each field is one flat file.

    With `time_first`, mel comes out as Tx80 and not 80xT, which makes each sample a single copy.
    """

    def __init__(self, files: SpeechFiles, folder: Path, time_first: bool) -> None:
        self.random = np.random.default_rng(0)
        self.size = len(files)
        self.time_first = time_first
        self.fields = {}
        columns = zip(*(files[index] for index in range(self.size)), strict=True)
        for name, arrays in zip(FIELDS, columns, strict=True):
            path = folder / f"{name}-{time_first}.npy"
            if not path.exists():
                np.save(path, np.concatenate([(a if time_first else a.T).ravel() for a in arrays]))
            flat = np.asarray(np.load(path, mmap_mode="r"))
            self.fields[name] = flat, np.cumsum([0, *map(len, arrays)]), arrays[0][0].size

    def gather(self, name: str, chosen: Any) -> dict[str, torch.Tensor]:
        flat, offsets, bands = self.fields[name]
        starts, lengths = offsets[chosen], offsets[chosen + 1] - offsets[chosen]
        rows, width = (1, bands) if self.time_first else (bands, 1)
        padded = np.zeros((len(chosen), rows, width * lengths.max()), flat.dtype)
        for slot, start, length in zip(padded, starts.tolist(), lengths.tolist(), strict=True):
            values = flat[start * bands : (start + length) * bands]
            slot[:, : width * length] = values.reshape(rows, -1)
        return {name: torch.from_numpy(padded), name + "_length": torch.from_numpy(lengths)}

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:
        order = self.random.permutation(self.size)
        for chosen in np.split(order, range(BATCH, self.size, BATCH)):
            yield {k: v for name in FIELDS for k, v in self.gather(name, chosen).items()}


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
            "memmap, as stored": epochs(MemmapLoader(files, root, time_first=False), "mel"),
            "memmap, time first": epochs(MemmapLoader(files, root, time_first=True), "mel"),
        }
        for workers in (0, 2, 4):
            contenders[f"DataLoader, {workers} workers"] = epochs(data_loader(part, workers), "mel")
        rates = race(contenders, rounds)
        compare(rates, "pack", "DataLoader", 20)
        compare(rates, "pack", "memmap, time first", 2)
        compare(rates, "pack", "memmap, as stored", 2)
        compare(rates, "pack, first epoch", "DataLoader", None)
        compare(rates, "loose", "DataLoader", 5)


if __name__ == "__main__":
    main()
