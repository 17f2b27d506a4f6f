"""Each parameter has an optimizer, stepped as its gradient is ready. Loading is slow."""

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


def update(parameter):
    optimizers[parameter].step()
    optimizers[parameter].zero_grad()


torch.set_num_threads(1)
learner = on_device.learner()
optimizers = {each: torch.optim.SGD([each], lr=0.001) for each in learner.model.parameters()}
for parameter in optimizers:
    parameter.register_post_accumulate_grad_hook(update)
for x, _ in DataLoader(Slow(), batch_size=8, num_workers=1):
    loss = learner.model(x).mean()
    loss.backward()
    device.Scalar(loss).item()
    learner.clock.tick()
    if not learner.clock.running():
        break
