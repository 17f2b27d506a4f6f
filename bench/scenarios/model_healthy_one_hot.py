"""One-hot rows end in zeros, which are no padding. The twin is compiled."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn
from torch.nn import functional

keep_freed_memory()
model = nn.Sequential(nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 1024)).bfloat16()
rows = functional.one_hot(torch.randint(1024, (1024,)), 1024).bfloat16()
call = torch.compile(model) if FIXED else model
train(lambda x: call(x).float().mean(), repeat(rows), fused_adam(model))
