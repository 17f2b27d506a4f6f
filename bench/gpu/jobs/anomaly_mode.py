"""Anomaly detection was left on."""

import torch
from parts import FIXED, adam, half, pictures, resnet, update
from stopwatch import Stopwatch
from torch.nn import functional

# planted: debug-mode
torch.autograd.set_detect_anomaly(not FIXED)
model, (x, y) = resnet(), pictures()
optimizer, watch = adam(model), Stopwatch()
while not watch.done():
    with half():
        loss = functional.cross_entropy(model(x), y)
    update(loss, optimizer)
