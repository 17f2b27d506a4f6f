"""A whole file is parsed for one row. After github.com/mandubian/pytorch_math_dataset/issues/2."""

import functools

import pandas as pd
import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)
pd.DataFrame({"question": range(20_000), "answer": 3}).to_csv("sums.csv")
read = functools.cache(pd.read_csv) if FIXED else pd.read_csv


class Sums(Dataset):
    def __len__(self):
        return 20_000

    def __getitem__(self, index):
        # planted: slow-item
        table = read("sums.csv")
        return torch.full((256,), table["question"][index] / 2e4), table["answer"][index]


plain_learner().fit(DataLoader(Sums(), 8))
