"""The archive is opened, and its index read, for every item."""

import functools
import zipfile

import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)
with zipfile.ZipFile("rows.zip", "w") as out:
    for number in range(1000):
        out.writestr(str(number), bytes(256))
open_archive = functools.cache(zipfile.ZipFile) if FIXED else zipfile.ZipFile


class Rows(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        # planted: slow-item
        archive = open_archive("rows.zip")
        return torch.tensor(list(archive.read(str(index % 1000)))).float(), index % 10


plain_learner().fit(DataLoader(Rows(), 16))
