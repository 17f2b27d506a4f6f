"""A recurrent cell stepped by a Python loop, which is the model and no fault."""

import torch
from common import Learner, Stopwatch, vectors
from torch import nn
from torch.utils.data import DataLoader


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.Linear(8 + 192, 192)
        self.head = nn.Linear(192, 10)

    def forward(self, x):
        state = x.new_zeros(len(x), 192)
        for chunk in x.split(8, dim=1):
            state = torch.tanh(self.cell(torch.cat([chunk, state], dim=1)))
        return self.head(state)


torch.set_num_threads(1)
clock = Stopwatch()
learner = Learner(Recurrent(), clock)
while clock.running():
    learner.fit(DataLoader(vectors(), batch_size=64))
