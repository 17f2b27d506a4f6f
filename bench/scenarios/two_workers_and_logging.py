"""A waiting data set with no workers, and a tensor printed in full."""

import time

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


class Remote(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(0.0005)
        return torch.zeros(256), index % 10


torch.set_num_threads(1)
torch.set_printoptions(threshold=10 if FIXED else 100_000)
clock = Stopwatch()
learner = Learner(mlp(), clock)
# planted: too-few-workers
loader = DataLoader(Remote(), batch_size=32, num_workers=4 if FIXED else 0)
for x, y in clock.waiting(loader, "too-few-workers"):
    learner.step(x, y)
    with clock.cost("logging-stall"):
        # planted: logging-stall
        print(learner.model[0].weight[:12])
    if not clock.running():
        break
