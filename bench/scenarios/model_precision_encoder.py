"""A Transformer runs in float32, on a CPU that has bfloat16."""

from itertools import repeat

import torch
from common import FIXED, bfloat16, fused_adam, keep_freed_memory, train
from torch import nn


def loss_of(x):
    with bfloat16(FIXED):
        # planted: full-precision
        return model(x).float().square().mean()


keep_freed_memory()
model = nn.TransformerEncoder(
    nn.TransformerEncoderLayer(384, 4, 1536, 0.0, batch_first=True), 2, enable_nested_tensor=False
)
train(loss_of, repeat(torch.randn(16, 64, 384)), fused_adam(model))
