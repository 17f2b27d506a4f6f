"""Activations of 32 MB and more come from mmap in every step."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn

if FIXED:
    keep_freed_memory()
model = nn.Sequential(
    nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 2, 1)
)
# planted without a line: allocator-churn
train(lambda x: model(x).square().mean(), repeat(torch.randn(8, 1, 256, 256)), fused_adam(model))
