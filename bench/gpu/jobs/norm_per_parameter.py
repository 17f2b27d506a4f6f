"""Each gradient's norm is read on the host."""

import torch
from parts import FIXED, adam, half, pictures, resnet
from stopwatch import Stopwatch
from torch.nn import functional

model, (x, y) = resnet(), pictures()
optimizer, watch = adam(model), Stopwatch()
while not watch.done():
    with half():
        loss = functional.cross_entropy(model(x), y)
    loss.backward()
    gradients = [each.grad for each in model.parameters()]
    if FIXED:
        norms = [torch.stack(torch._foreach_norm(gradients, order)) for order in (1, 2, torch.inf)]
    else:
        # planted: device-sync
        norms = [each.norm(order).item() for each in gradients for order in (1, 2, torch.inf)]
    optimizer.step()
    optimizer.zero_grad()
