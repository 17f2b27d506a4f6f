"""Narrow bfloat16 convolutions run channels-first on an A100."""

import torch
from on_named_gpu import train
from torch import nn

model = nn.Sequential(*(nn.Conv2d(32, 32, 3, padding=1) for _ in range(3))).bfloat16()
x = torch.empty(256, 32, 256, 256, dtype=torch.bfloat16)
# planted: memory-layout
train(model, lambda: model(x).mean(), 45)
