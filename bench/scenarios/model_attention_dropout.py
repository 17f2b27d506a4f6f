"""Dropout in the attention makes the CPU fall back to the math kernel."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn


def loss_of(x):
    # planted: unfused-attention
    return model(x, x, x, need_weights=False)[0].square().mean()


keep_freed_memory()
model = nn.MultiheadAttention(128, 8, dropout=0 if FIXED else 0.1, batch_first=True)
train(loss_of, repeat(torch.randn(8, 256, 128)), fused_adam(model))
