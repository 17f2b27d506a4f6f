"""Aligned bfloat16 products and channels-last convolutions on an A100."""

import torch
from on_named_gpu import train
from torch import nn

torch.backends.cudnn.benchmark = True
model = nn.Sequential(nn.Conv2d(256, 256, 3, 2, 1), nn.Flatten(), nn.Linear(4096, 50304)).bfloat16()
x = torch.empty(4096, 256, 8, 8, dtype=torch.bfloat16).to(memory_format=torch.channels_last)
train(model, lambda: model(x).mean(), 36)
