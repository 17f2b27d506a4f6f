"""No module, no loader and no optimizer: tensors and a hand-written update."""

import torch
from common import Stopwatch, vectors

clock = Stopwatch()
x, y = vectors(8192, 512).tensors
first = (torch.randn(512, 1024) / 30).requires_grad_()
second = (torch.randn(1024, 10) / 30).requires_grad_()
while clock.running():
    rows = torch.randint(len(x), (512,))
    hidden = torch.tanh(x[rows] @ first)
    loss = -(hidden @ second).log_softmax(1)[torch.arange(512), y[rows]].mean()
    loss.backward()
    with torch.no_grad():
        for weight in (first, second):
            weight -= 0.01 * weight.grad
            weight.grad = None
    clock.tick()
