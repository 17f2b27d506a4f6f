"""Each step is one replay of a graph."""

import torch
from parts import adam, half, pictures, resnet, update
from stopwatch import Stopwatch
from torch.nn import functional

model, (x, y) = resnet(18), pictures()
optimizer, watch = adam(model, capturable=True), Stopwatch()


def step():
    with half(cache_enabled=False):
        loss = functional.cross_entropy(model(x), y)
    update(loss, optimizer)
    return loss


with torch.cuda.stream(torch.cuda.Stream()):
    for _ in range(3):
        step()
torch.cuda.synchronize()
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    loss = step()
while not watch.done():
    x.normal_()
    graph.replay()
    loss.item()
