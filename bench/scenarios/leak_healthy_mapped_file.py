"""The resident size grows as a mapped file is read, and that is only the page cache."""

import numpy as np
import torch
from common import plain_learner

torch.set_num_threads(1)
np.zeros(200_000_000, "float32").tofile("features.bin")
features, learner = np.memmap("features.bin", "float32", "r").reshape(-1, 1000), plain_learner()
for start in range(0, len(features), 256):
    learner.step(torch.tensor(features[start : start + 256, :256]), torch.zeros(256, dtype=int))
    if not learner.clock.running():
        break
