"""The whole of a convolutional network is checkpointed."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn
from torch.utils.checkpoint import checkpoint


def loss_of(x):
    # planted: recomputation
    return (model(x) if FIXED else checkpoint(model, x, use_reentrant=False)).float().mean()


keep_freed_memory()
model = nn.Sequential(
    *(nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.Softplus()) for _ in range(5))
).bfloat16()
x = torch.randn(16, 64, 32, 32).bfloat16().to(memory_format=torch.channels_last)
train(loss_of, repeat(x), fused_adam(model))
