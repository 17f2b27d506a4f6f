"""Workers are seeded by their number alone. After github.com/k2-fsa/icefall/issues/270."""

import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)


class Masked(Dataset):
    def __len__(self):
        return 4096

    def __getitem__(self, index):
        return torch.ones(256) * torch.rand(()), index % 10


# planted: repeated-augmentation
def fix_seed(worker):
    torch.manual_seed(42 + worker)


learner = plain_learner()
while learner.clock.running():
    learner.fit(DataLoader(Masked(), 64, num_workers=1, worker_init_fn=None if FIXED else fix_seed))
