"""The loop makes one sample at a time, for a deep and narrow network."""

import simulated_device as device
import torch
from common import Learner, Stopwatch
from torch import nn

device.install()
torch.set_num_threads(1)
# planted: small-batch
batch_size = 1
blocks = [nn.Sequential(nn.LayerNorm(16), device.Layer(16, 16, 0.02, 0.02)) for _ in range(40)]
learner = Learner(nn.Sequential(*blocks), Stopwatch())
while learner.clock.running():
    learner.step(torch.ones(batch_size, 16), torch.ones(batch_size, dtype=torch.long))
