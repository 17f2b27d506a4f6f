"""A graph for each pass, captured in mid-step, as torch.compile's "reduce-overhead" mode does."""

import on_device
import simulated_device as device
import torch
from common import Learner, Stopwatch
from torch import nn

graphs = {}


def replay(name, ms):
    if name not in graphs:
        with torch.cuda.graph(graphs.setdefault(name, torch.cuda.CUDAGraph())):
            device.launch(ms)
    graphs[name].replay()


class Graphed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        replay("forward", 15)
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        replay("backward", 30)
        return gradient


class Model(nn.Linear):
    def forward(self, x):
        return Graphed.apply(super().forward(x))


learner = Learner(Model(32, 10), Stopwatch())
for x, y in on_device.batches():
    # A new shape has it captured anew, at any moment of the hook's timing.
    if len(learner.clock.ticks) % 7 == 0:
        graphs.clear()
    device.Scalar(learner.step(x, y)).item()
    if not learner.clock.running():
        break
