"""Short rows are padded to 256 tokens, with a pad id that is not 0."""

import torch
from common import FIXED, fused_adam, train
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader


def collate(rows):
    length = max(map(len, rows)) if FIXED else 256
    # planted: padding-waste
    return torch.stack([functional.pad(row, (0, length - len(row)), value=3) for row in rows])


rows = [torch.randint(4, 500, (int(length),)) for length in torch.randint(16, 64, (20000,))]
model = nn.Sequential(
    nn.Embedding(500, 128),
    nn.TransformerEncoder(
        nn.TransformerEncoderLayer(128, 4, 512, 0.0, batch_first=True),
        2,
        enable_nested_tensor=False,
    ),
    nn.Linear(128, 2),
)
train(
    lambda x: model(x).square().mean(), DataLoader(rows, 16, collate_fn=collate), fused_adam(model)
)
