"""A gated layer is two thirds of four times as wide as its input: 5,461."""

import torch
from on_named_gpu import train
from torch import nn
from torch.nn import functional


class Gated(nn.Module):
    def __init__(self, width, inner):
        super().__init__()
        self.gate, self.up, self.down = (
            nn.Linear(width, inner),
            nn.Linear(width, inner),
            nn.Linear(inner, width),
        )

    def forward(self, x):
        # planted: misaligned-shape
        return self.down(functional.relu(self.gate(x)) * self.up(x))


model, x = Gated(2048, 2048 * 8 // 3).half(), torch.empty(16384, 2048, dtype=torch.half)
train(model, lambda: model(x).mean(), 55)
