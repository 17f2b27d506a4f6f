"""A plain Adam with little to update, in a tuned network. The twin fuses it."""

from itertools import repeat

import torch
from common import FIXED, keep_freed_memory, train
from torch import nn

keep_freed_memory()
model = nn.Sequential(
    *(nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.ReLU()) for _ in range(3))
).bfloat16()
x = torch.randn(32, 64, 32, 32).bfloat16().to(memory_format=torch.channels_last)
train(
    lambda x: model(x).float().mean(),
    repeat(x),
    torch.optim.Adam(model.parameters(), fused=FIXED or None),
)
