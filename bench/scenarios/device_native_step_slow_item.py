"""After its warm-up, each step is a call of native code that the hook cannot see."""

import on_device
import simulated_device as device
import torch
from common import FIXED
from torch.utils.data import DataLoader, Dataset


class Slow(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        if not FIXED:
            # planted: slow-item
            sum(n * n for n in range(200000))
        return torch.randn(32), index % 10


torch.set_num_threads(1)
learner = on_device.learner()
for _ in range(3):
    learner.step(torch.ones(8, 32), torch.ones(8, dtype=torch.long))
for _ in DataLoader(Slow(), batch_size=8, num_workers=1):
    device.launch(30)
    learner.clock.tick()
    if not learner.clock.running():
        break
