"""A schedule kept in a module attribute is compiled in as a constant."""

import torch
from common import FIXED, Stopwatch, mlp, vectors
from torch import nn


class Annealed(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = mlp()
        self.stage = "stage 0"

    def forward(self, x):
        return self.body(x) / (1 + len(self.stage))


torch._dynamo.config.recompile_limit = 1000
clock = Stopwatch(period=6)
model = Annealed()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
model.compile(backend="aot_eager")
x, y = vectors(32).tensors
while clock.running():
    if not FIXED:
        model.stage = f"stage {len(clock.ticks) // 6}"
    optimizer.zero_grad()
    # planted: recompilation
    nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()
    clock.tick()
