"""Arrays go through Python lists on their way into a tensor."""

import numpy as np
import torch
from common import FIXED, Learner, Stopwatch, convnet
from torch.utils.data import DataLoader


class Collator:
    def __call__(self, items):
        labels = torch.tensor([item["label"] for item in items])
        if FIXED:
            return torch.from_numpy(np.stack([item["image"] for item in items])), labels
        # planted: slow-collate
        return torch.tensor([item["image"].tolist() for item in items]), labels


image = np.ones((3, 32, 32), dtype=np.float32)
records = [{"image": image, "label": i % 10} for i in range(100_000)]
clock = Stopwatch()
loader = DataLoader(records, batch_size=64, collate_fn=Collator())
Learner(convnet(16), clock).fit(clock.waiting(loader, "slow-collate"))
