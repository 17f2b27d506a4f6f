"""The loader pickles a pipe's whole table. After github.com/meta-pytorch/data/issues/1226."""

import numpy as np
import torch
from common import FIXED, plain_learner, repeated
from torch.utils.data import DataLoader, IterDataPipe

torch.set_num_threads(1)


class Table(IterDataPipe):
    def __init__(self):
        cells = np.zeros(1 if FIXED else 1_200_000)
        self.rows = [cells[index : index + 1] for index in range(len(cells))]

    def __iter__(self):
        return repeated()


table = Table().shuffle(buffer_size=2)
# planted without a line: slow-start
plain_learner().fit(DataLoader(table, batch_size=None, shuffle=True))
