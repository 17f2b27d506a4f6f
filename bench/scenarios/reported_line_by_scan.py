"""A line is found by reading up to it. After github.com/kipoi/kipoi/issues/220."""

import itertools
import linecache
from pathlib import Path

import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)
Path("intervals.bed").write_text("chr1\t100\t200\n" * 100_000)


class Intervals(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        if FIXED:
            line = linecache.getline("intervals.bed", index + 1)
        else:
            with open("intervals.bed") as file:
                # planted: slow-item
                line = next(itertools.islice(file, index, None))
        return torch.full((256,), len(line) / 10), index % 10


plain_learner().fit(DataLoader(Intervals(), 16, shuffle=True))
