"""Each worker keeps every item that it has made."""

import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)


class Scans(Dataset):
    def __init__(self):
        self.seen = {}

    def __len__(self):
        return 2_000_000

    def __getitem__(self, index):
        scan = torch.full((8192,), index % 7.0)
        if not FIXED:
            # planted: memory-growth
            self.seen[index] = scan
        return scan[:256].clone(), index % 10


plain_learner().fit(DataLoader(Scans(), 32, num_workers=1))
