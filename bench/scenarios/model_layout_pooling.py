"""A small VGG runs channels-first, which its pooling is slow in."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn


def block(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))


def loss_of(x):
    # planted: memory-layout
    return model(x).square().mean()


keep_freed_memory()
model = nn.Sequential(block(3, 32), block(32, 32), block(32, 64), nn.Flatten(), nn.Linear(4096, 10))
layout = torch.channels_last if FIXED else torch.contiguous_format
train(loss_of, repeat(torch.randn(48, 3, 64, 64).to(memory_format=layout)), fused_adam(model))
