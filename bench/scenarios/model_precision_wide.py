"""Large products run in float32, on a CPU that has bfloat16."""

from itertools import repeat

import torch
from common import FIXED, bfloat16, fused_adam, keep_freed_memory, train
from torch import nn


def loss_of(x):
    with bfloat16(FIXED):
        # planted: full-precision
        return model(x).float().square().mean()


keep_freed_memory()
model = nn.Sequential(*(part for _ in range(3) for part in (nn.Linear(1024, 1024), nn.ReLU())))
train(loss_of, repeat(torch.randn(1024, 1024)), fused_adam(model))
