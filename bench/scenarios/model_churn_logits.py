"""The scores over a large vocabulary are mapped afresh in every step."""

from itertools import repeat

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn
from torch.nn import functional

if FIXED:
    keep_freed_memory()
model, words = nn.Linear(16, 20_000), torch.randint(20_000, (512,))
# planted without a line: allocator-churn
train(
    lambda x: functional.cross_entropy(model(x), words),
    repeat(torch.randn(512, 16)),
    fused_adam(model),
)
