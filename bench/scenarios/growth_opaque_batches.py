"""A metric goes through every prediction so far, and the batches' size cannot be seen."""

import numpy as np
import torch
from common import FIXED, plain_learner, vectors
from torch.utils.data import DataLoader


class Batch:
    __slots__ = ("x", "y")

    def __init__(self, item):
        self.x, self.y = item


torch.set_num_threads(1)
learner, scores = plain_learner(), []
for batch in DataLoader([vectors(256).tensors] * 100_000, batch_size=None, collate_fn=Batch):
    learner.step(batch.x, batch.y)
    scores = [*([] if FIXED else scores), np.random.rand(4096)]
    # planted: step-growth
    threshold = np.sort(np.concatenate(scores))[-100]
    if not learner.clock.running():
        break
