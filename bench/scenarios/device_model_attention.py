"""Attention over 4,096 positions is written out on an A100."""

import torch
from on_named_gpu import train
from torch import nn


def loss_of():
    q, k, v = model(x).unflatten(2, (3, 16, 64)).permute(2, 0, 3, 1, 4)
    # planted: unfused-attention
    return ((q @ k.mT / 8).softmax(-1) @ v).mean()


model, x = nn.Linear(1024, 3072).bfloat16(), torch.empty(8, 4096, 1024, dtype=torch.bfloat16)
train(model, loss_of, 70)
