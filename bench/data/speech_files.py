"""A speech data set, and the usual ways to load it."""

from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

FIELDS = ["audio", "mel", "tokens"]
BATCH = 32
RATE = 16000
HOP = 160


def write_sample(stem: Path, frames: int, random: np.random.Generator) -> None:
    soundfile.write(f"{stem}.wav", random.integers(-9999, 9999, frames * HOP, np.int16), RATE)
    mel = random.standard_normal((80, frames), np.float32)
    np.savez(f"{stem}.npz", mel=mel, tokens=random.integers(0, 5000, frames // 8))


def write_speech(folder: Path, count: int) -> Path:
    """1 to 4 s of audio, its 80 mel bands and its tokens: 160 kB on average."""
    if not folder.exists():
        folder.mkdir(parents=True)
        random = np.random.default_rng(0)
        for number in range(count):
            write_sample(folder / f"{number:06}", int(random.integers(100, 401)), random)
    return folder


class SpeechFiles:
    def __init__(self, folder: Path) -> None:
        self.stems = sorted(str(path.with_suffix("")) for path in folder.glob("*.wav"))

    def __len__(self) -> int:
        return len(self.stems)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        audio, _ = soundfile.read(self.stems[index] + ".wav", dtype="int16")
        with np.load(self.stems[index] + ".npz") as arrays:
            return audio, arrays["mel"].T, arrays["tokens"]


def collate(items: list[tuple[Any, ...]]) -> dict[str, torch.Tensor]:
    batch = {}
    for name, arrays in zip(FIELDS, zip(*items, strict=True), strict=True):
        batch[name] = pad_sequence([torch.from_numpy(array) for array in arrays], batch_first=True)
        batch[name + "_length"] = torch.tensor([len(array) for array in arrays])
    return batch


def data_loader(dataset: Any, workers: int) -> DataLoader:
    options = {"num_workers": workers, "persistent_workers": workers > 0}
    return DataLoader(dataset, BATCH, shuffle=True, collate_fn=collate, **options)
