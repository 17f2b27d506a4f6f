"""The likelihood of a mixture is a chain of operators on large tensors."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn


class Mixture(nn.Module):
    def __init__(self):
        super().__init__()
        self.mean, self.spread = (nn.Parameter(torch.rand(64, 32) + 0.5) for _ in range(2))

    def forward(self, x):
        # planted: unfused-kernels
        scores = -0.5 * ((x[:, None] - self.mean) / self.spread) ** 2 - self.spread.log() - 0.92
        return -scores.sum(2).logsumexp(1).mean()


keep_freed_memory()
model = Mixture()
train(torch.compile(model) if FIXED else model, repeat(torch.randn(2048, 32)), fused_adam(model))
