"""Workers that keep ahead, a progress bar, and a loss read on every step."""

import torch
from common import Learner, Stopwatch, convnet
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm


class Photos(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        return torch.rand(3, 32, 32), index % 10


clock = Stopwatch()
learner = Learner(convnet(96), clock)
progress = tqdm(DataLoader(Photos(), batch_size=32, shuffle=True, num_workers=2))
for x, y in progress:
    progress.set_postfix(loss=learner.step(x, y).item())
    if not clock.running():
        break
