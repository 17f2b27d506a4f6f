"""Every block is checkpointed, in a model that takes megabytes."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn
from torch.utils.checkpoint import checkpoint


class Block(nn.Sequential):
    def forward(self, x):
        # planted: recomputation
        return super().forward(x) if FIXED else checkpoint(super().forward, x, use_reentrant=True)


keep_freed_memory()
blocks = [Block(nn.Linear(512, 512), nn.Dropout(0.1), nn.Linear(512, 512)) for _ in range(4)]
model = nn.Sequential(*blocks).bfloat16()
x = torch.randn(1024, 512).bfloat16().requires_grad_()
train(lambda x: model(x).float().square().mean(), repeat(x), fused_adam(model))
