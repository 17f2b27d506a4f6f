"""A recurrent cell is called for each frame, and launches tiny kernels."""

import torch
from parts import DEVICE, FIXED, adam, update
from stopwatch import Stopwatch
from torch import nn

model = (nn.LSTM if FIXED else nn.LSTMCell)(256, 256).to(DEVICE)
optimizer, watch = adam(model), Stopwatch()
sequence = torch.randn(100, 64, 256, device=DEVICE)
while not watch.done():
    state = None
    if FIXED:
        _, state = model(sequence)
    else:
        for frame in sequence:
            # planted without a line: launch-bound
            state = model(frame, state)
    update(state[0].square().mean(), optimizer)
