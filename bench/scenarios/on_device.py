"""What the scenarios on the simulated device share."""

import simulated_device as device
from common import Learner, Stopwatch
from torch import nn

device.install()


def learner(forward_ms=10, backward_ms=20, period=1):
    model = nn.Sequential(
        device.Layer(32, 32, forward_ms / 2, backward_ms / 2),
        nn.ReLU(),
        device.Layer(32, 10, forward_ms / 2, backward_ms / 2),
    )
    return Learner(model, Stopwatch(period, cost_clock=device.idle_clock))
