"""float32 in products too small to repay the casts. The twin tries bfloat16."""

from itertools import repeat

import torch
from common import FIXED, bfloat16, fused_adam, keep_freed_memory, train
from torch import nn


def loss_of(x):
    with bfloat16(FIXED):
        return model(x).float().square().mean()


keep_freed_memory()
model = nn.Sequential(*(part for _ in range(4) for part in (nn.Linear(64, 64), nn.ReLU())))
train(loss_of, repeat(torch.randn(32, 64)), fused_adam(model))
