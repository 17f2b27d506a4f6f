"""The model builds a table in pure Python on every forward pass."""

import math

import torch
from common import FIXED, Learner, Stopwatch, mlp, vectors
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = mlp()

    def forward(self, x):
        with clock.cost("python-in-step"):
            terms = 1 if FIXED else 400
            # planted: python-in-step
            table = [sum(math.sin(i * k) for k in range(terms)) for i in range(256)]
        return self.body(x + torch.tensor(table) / 400)


clock = Stopwatch()
learner = Learner(Net(), clock)
x, y = vectors(64).tensors
while clock.running():
    learner.step(x, y)
