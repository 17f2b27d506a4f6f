"""A transform has a generator of its own, which every worker copies."""

import random

import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)


class Dim:
    def __init__(self):
        self.chance = random if FIXED else random.Random(1)

    def __call__(self, x):
        # planted: repeated-augmentation
        return x * self.chance.uniform(0.5, 1)


augment = Dim()


class Rows(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        return augment(torch.ones(256)), index % 10


plain_learner().fit(DataLoader(Rows(), 64, num_workers=2))
