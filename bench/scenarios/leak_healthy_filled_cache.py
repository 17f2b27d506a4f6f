"""A cache fills in the first epoch, and stops."""

import torch
from common import plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)


class Cached(Dataset):
    def __init__(self):
        self.cache = {}

    def __len__(self):
        return 1600

    def __getitem__(self, index):
        if index not in self.cache:
            self.cache[index] = torch.full((65536,), index % 7.0)
        return self.cache[index][:256], index % 10


learner, loader = plain_learner(), DataLoader(Cached(), 16, shuffle=True)
while learner.clock.running():
    learner.fit(loader)
