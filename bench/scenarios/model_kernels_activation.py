"""GELU is written out, as eight operators."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn
from torch.nn import functional


class Block(nn.Linear):
    def forward(self, x):
        x = super().forward(x)
        if FIXED:
            return functional.gelu(x)
        # planted: unfused-kernels
        return 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


keep_freed_memory()
model = nn.Sequential(*(Block(32, 32) for _ in range(4)))
train(lambda x: model(x).square().mean(), repeat(torch.randn(32768, 32)), fused_adam(model))
