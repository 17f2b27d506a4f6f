"""Adam goes through large weights for a small batch."""

import torch
from common import FIXED, Stopwatch, keep_freed_memory
from torch import nn

keep_freed_memory()
model = nn.Sequential(*(part for _ in range(3) for part in (nn.Linear(1536, 1536), nn.ReLU())))
optimizer, clock = torch.optim.Adam(model.parameters(), 1e-5, fused=FIXED or None), Stopwatch()
x = torch.randn(16, 1536)
while clock.running():
    model(x).square().mean().backward()
    # planted: slow-optimizer
    optimizer.step()
    optimizer.zero_grad()
    clock.tick()
