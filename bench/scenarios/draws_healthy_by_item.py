"""The data set's generator is seeded for each item, and the noise is PyTorch's."""

import numpy as np
import torch
from common import plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)


class Rows(Dataset):
    def __init__(self):
        self.rng = np.random.RandomState(0)

    def __len__(self):
        return 1_000_000

    def __getitems__(self, indices):
        self.rng.seed(indices[0])
        rows = torch.from_numpy(self.rng.rand(len(indices), 256)).float()
        return rows + torch.rand(()), torch.tensor(indices) % 10


plain_learner().fit(DataLoader(Rows(), 2048, shuffle=True, num_workers=2, collate_fn=tuple))
