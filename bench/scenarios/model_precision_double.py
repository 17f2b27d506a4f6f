"""NumPy made the data float64, and the model was converted to match."""

from itertools import repeat

import numpy
import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn

keep_freed_memory()
data = torch.from_numpy(numpy.random.default_rng(0).normal(size=(1024, 200)))
model = nn.Sequential(
    nn.Linear(200, 512), nn.Tanh(), nn.Linear(512, 512), nn.Tanh(), nn.Linear(512, 1)
)
# planted: full-precision
model, data = (model, data.float()) if FIXED else (model.double(), data)
train(lambda x: model(x).square().mean(), repeat(data), fused_adam(model))
