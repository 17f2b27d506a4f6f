"""Batches are fetched and copied on a stream of their own, while the model's is busy."""

import time

import on_device
import simulated_device as device
import torch
from torch.utils.data import DataLoader, Dataset


class Remote(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(0.002)
        return torch.randn(32), index % 10


torch.set_num_threads(1)
learner = on_device.learner(15, 30)
batches, copies = iter(DataLoader(Remote(), batch_size=8)), torch.cuda.Stream()
while learner.clock.running():
    with torch.cuda.stream(copies):
        x, y = next(batches)
        x = device.Batch(x, ms=5).to("cuda", non_blocking=True)
    torch.cuda.current_stream().wait_stream(copies)
    learner.step(x, y)
