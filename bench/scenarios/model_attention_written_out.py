"""Causal attention is written out over 512 positions."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn
from torch.nn import functional


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(128, 384)
        self.register_buffer("future", torch.ones(512, 512, dtype=torch.bool).triu(1))

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(2, (3, 4, 32)).permute(2, 0, 3, 1, 4)
        if FIXED:
            mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            # planted: unfused-attention
            mixed = (q @ k.mT / 32**0.5).masked_fill(self.future, -torch.inf).softmax(-1) @ v
        return x + mixed.transpose(1, 2).flatten(2)


keep_freed_memory()
model = nn.Sequential(Attention(), Attention())
train(lambda x: model(x).square().mean(), repeat(torch.randn(6, 512, 128)), fused_adam(model))
