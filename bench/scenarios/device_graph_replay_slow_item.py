"""A graph holds both passes, the optimizer runs outside it, and loading is slow."""

import on_device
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
learner, x, y = on_device.learner(), torch.ones(8, 32), torch.ones(8, dtype=torch.long)
with torch.cuda.stream(torch.cuda.Stream()):
    for _ in range(3):
        learner.step(x, y)
torch.cuda.synchronize()
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    loss = learner.model(x).mean()
    loss.backward()
for batch, _ in DataLoader(Slow(), batch_size=8, num_workers=1):
    x.copy_(batch)
    graph.replay()
    learner.optimizer.step()
    learner.clock.tick()
    if not learner.clock.running():
        break
