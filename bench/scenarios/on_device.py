"""What the scenarios on the simulated device share."""

import os

import simulated_device as device
import stand_in_gpus
import torch
from common import Learner, Stopwatch, vectors
from torch import nn
from torch.utils.data import DataLoader

device.install()


def learner(forward_ms=10, backward_ms=20, period=1):
    model = nn.Sequential(
        device.Layer(32, 32, forward_ms / 2, backward_ms / 2),
        nn.ReLU(),
        device.Layer(32, 10, forward_ms / 2, backward_ms / 2),
    )
    return Learner(model, Stopwatch(period, cost_clock=device.idle_clock))


def batches():
    torch.set_num_threads(1)
    return DataLoader(vectors(100_000, 32), batch_size=8)


def train_on_card(slowdown=1, **card):
    """A sound loop, on a card of which NVML says this."""
    stand_in_gpus.describe(os.environ["STAND_IN_GPUS"], **card)
    device.slowdown = slowdown
    each = learner(5, 10)
    for x, y in batches():
        device.Scalar(each.step(x, y)).item()
        if not each.clock.running():
            break
