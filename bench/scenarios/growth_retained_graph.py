"""A recurrent state is never detached, so each backward pass is longer."""

import torch
from common import FIXED, Stopwatch

torch.set_num_threads(1)
cell, clock = torch.nn.GRUCell(64, 128), Stopwatch()
optimizer = torch.optim.SGD(cell.parameters(), 1e-3)
state = torch.zeros(64, 128)
while clock.running():
    state = cell(torch.randn(64, 64), state.detach() if FIXED else state)
    # planted: step-growth
    state.square().mean().backward(retain_graph=True)
    with torch.autograd._unsafe_preserve_version_counter(tuple(cell.parameters())):
        optimizer.step()
    optimizer.zero_grad()
    clock.tick()
