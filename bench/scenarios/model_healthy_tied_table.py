"""Full rows, fused attention and a table that scores the output. The twin keeps freed memory."""

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader


def loss_of(tokens):
    scores = encoder(table(tokens)) @ table.weight.T
    return functional.cross_entropy(scores.flatten(0, 1), tokens.flatten())


if FIXED:
    keep_freed_memory()
table, encoder = (
    nn.Embedding(2000, 256),
    nn.TransformerEncoder(
        nn.TransformerEncoderLayer(256, 4, 1024, 0.0, batch_first=True),
        2,
        enable_nested_tensor=False,
    ),
)
model = nn.ModuleList([table, encoder]).bfloat16()
train(loss_of, DataLoader(torch.randint(2000, (20000, 64)), 2), fused_adam(model))
