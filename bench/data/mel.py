"""WAV files of 2 to 8 s at 8 to 48 kHz, resampled to 16 kHz, to 80 mel bands in decibels."""

from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import stoker
import torch
from harness import THREADS, compare, epochs, race, workspace
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from torchaudio import transforms

RATES = [8000, 16000, 22050, 44100, 48000]
MEL = {"n_fft": 400, "hop_length": 160, "n_mels": 80}
BATCH = 32


def write_clips(folder: Path, count: int) -> Path:
    if not folder.exists():
        folder.mkdir(parents=True)
        random = np.random.default_rng(0)
        for number in range(count):
            rate = RATES[number % len(RATES)]
            soundfile.write(
                folder / f"{number}.wav",
                random.normal(0, 0.1, int(rate * random.uniform(2, 8))),
                rate,
            )
    return folder


class Clips:
    """With each resampler's kernel made once."""

    def __init__(self, folder: Path) -> None:
        self.paths = sorted(folder.iterdir())
        self.resamplers = {rate: transforms.Resample(rate, 16000) for rate in RATES}
        self.to_mel = torch.nn.Sequential(
            transforms.MelSpectrogram(16000, **MEL), transforms.AmplitudeToDB()
        )

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Any:
        wave, rate = soundfile.read(self.paths[index], dtype="float32")
        return self.to_mel(self.resamplers[rate](torch.from_numpy(wave))).T


def collate(mels: list[Any]) -> dict[str, Any]:
    return {
        "audio": pad_sequence(mels, batch_first=True),
        "audio_length": torch.tensor([len(each) for each in mels]),
    }


def main() -> None:
    torch.set_num_threads(1)
    with workspace(__doc__) as (root, rounds):
        folder = write_clips(root / "clips", 960)
        chain = [
            stoker.Resample(16000),
            stoker.MelSpectrogram(16000, **MEL),
            stoker.AmplitudeToDB(),
        ]
        ours = stoker.Loader(
            folder, BATCH, shuffle=True, threads=THREADS, transforms={"audio": chain}
        )
        contenders = {"Stoker": epochs(ours, "audio", 3)}
        for workers in (2, 3):
            loader = DataLoader(
                Clips(folder),
                BATCH,
                True,
                num_workers=workers,
                collate_fn=collate,
                persistent_workers=True,
            )
            contenders[f"torchaudio, {workers} workers"] = epochs(loader, "audio")
        compare(race(contenders, rounds), "Stoker", "torchaudio", 3)


if __name__ == "__main__":
    main()
