"""Large products run in float32 on an A100."""

import torch
from on_named_gpu import train
from torch import nn

model, x = (
    nn.Sequential(nn.Linear(4096, 4096), nn.ReLU(), nn.Linear(4096, 4096)),
    torch.empty(4096, 4096),
)
# planted: full-precision
train(model, lambda: model(x).mean(), 60)
