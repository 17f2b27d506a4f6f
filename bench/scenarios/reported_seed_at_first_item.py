"""A data set seeds itself once in each worker. After github.com/princeton-vl/RAFT/issues/127."""

import numpy as np
import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset, get_worker_info

torch.set_num_threads(1)


class Flows(Dataset):
    is_seeded = FIXED

    def __len__(self):
        return 4096

    def __getitem__(self, index):
        if not self.is_seeded:
            # planted: repeated-augmentation
            np.random.seed(get_worker_info().id)
            self.is_seeded = True
        return torch.full((256,), np.random.rand()), index % 10


learner, loader = plain_learner(), DataLoader(Flows(), 64, shuffle=True, num_workers=1)
while learner.clock.running():
    learner.fit(loader)
