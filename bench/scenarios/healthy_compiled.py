"""A compiled model and a compiled optimizer, which compile once."""

import torch
from common import Stopwatch, mlp, vectors
from torch import nn
from torch.utils.data import DataLoader

clock = Stopwatch()
model = mlp()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
forward = torch.compile(model, backend="aot_eager")
update = torch.compile(optimizer.step, backend="aot_eager")
loader = DataLoader(vectors(), batch_size=64)
while clock.running():
    for index, (x, y) in enumerate(loader):
        nn.functional.cross_entropy(forward(x), y).backward()
        if index % 2:
            update()
            optimizer.zero_grad()
            clock.tick()
