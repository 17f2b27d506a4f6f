"""Clips come shortest first, so steps grow within an epoch, as they should.

After github.com/SeanNaren/deepspeech.pytorch/issues/127.
"""

import torch
from common import plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)


class Clips(Dataset):
    frames = torch.randn(4096, 256)

    def __len__(self):
        return 4000

    def __getitem__(self, index):
        return self.frames[: 64 + 8 * index], torch.zeros(
            len(self.frames[: 64 + 8 * index]), dtype=int
        )


plain_learner().fit(DataLoader(Clips(), batch_size=None))
