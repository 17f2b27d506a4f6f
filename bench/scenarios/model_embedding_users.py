"""A batch uses 256 rows of a table, and Adam updates 100,000."""

import torch
from common import FIXED, Stopwatch, keep_freed_memory
from torch import nn

table, head = (
    nn.Embedding(100_000, 64, sparse=FIXED),
    nn.Sequential(nn.Linear(64, 1024), nn.ReLU(), nn.Linear(1024, 1024)),
)
if FIXED:
    optimizers = [torch.optim.SparseAdam(table.parameters()), torch.optim.Adam(head.parameters())]
else:
    optimizers = [torch.optim.Adam([*table.parameters(), *head.parameters()])]
keep_freed_memory()
clock = Stopwatch()
while clock.running():
    head(table(torch.randint(100_000, (256,)))).square().mean().backward()
    for optimizer in optimizers:
        # planted: dense-embedding
        optimizer.step()
        optimizer.zero_grad()
    clock.tick()
