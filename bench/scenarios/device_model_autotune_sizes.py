"""Pictures are scaled at random, and cuDNN searches for each shape."""

import random

import on_device  # noqa: F401
import simulated_device as device
import torch
from common import FIXED, Learner, Stopwatch
from torch import nn

torch.set_num_threads(1)
device.search_at_new_shapes(20)
# planted: autotuning
torch.backends.cudnn.benchmark = not FIXED
random.seed(0)
model = nn.Sequential(
    nn.Conv2d(1, 10, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten(), device.Layer(10, 10, 2, 8)
)
learner = Learner(model, Stopwatch())
while learner.clock.running():
    device.Scalar(
        learner.step(
            torch.ones(2, 1, random.randrange(8, 64), random.randrange(8, 64)),
            torch.ones(2, dtype=torch.long),
        )
    ).item()
