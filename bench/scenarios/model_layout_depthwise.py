"""Separable convolutions run channels-first."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn


def block(width):
    spatial = nn.Conv2d(width, width, 3, padding=1, groups=width)
    return nn.Sequential(spatial, nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, width, 1))


keep_freed_memory()
model = nn.Sequential(nn.Conv2d(3, 64, 3, 2), *(block(64) for _ in range(4)))
layout = torch.channels_last if FIXED else torch.contiguous_format
batches = repeat(torch.randn(16, 3, 96, 96).to(memory_format=layout))
# planted: memory-layout
train(lambda x: model(x).mean(), batches, fused_adam(model))
