"""A slow item with no workers, and a save on every step."""

import numpy as np
import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


class Spectra(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        # planted: slow-item
        spectrum = np.fft.rfft(np.ones(512 if FIXED else 40_009))
        return torch.tensor(spectrum.real[:256] / 4e4, dtype=torch.float32), index % 10


torch.set_num_threads(1)
clock = Stopwatch()
learner = Learner(mlp(), clock)
for x, y in clock.waiting(DataLoader(Spectra(), batch_size=8), "slow-item"):
    learner.step(x, y)
    with clock.cost("checkpoint-stall"):
        for copy in range(0 if FIXED else 3):
            # planted: checkpoint-stall
            torch.save(learner.model.state_dict(), f"model{copy}.pt")
    if not clock.running():
        break
