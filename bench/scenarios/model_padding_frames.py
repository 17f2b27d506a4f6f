"""Spectrograms are padded to 15 seconds with the logarithm of silence."""

import torch
from common import FIXED, fused_adam, train
from torch import nn
from torch.utils.data import DataLoader


def collate(lengths):
    # planted: padding-waste
    batch = torch.full((len(lengths), 40, max(lengths) if FIXED else 1500), -11.5)
    for row, length in zip(batch, lengths, strict=True):
        row[:, :length] = speech[:, :length]
    return batch


speech = torch.randn(40, 1500)
blocks = [part for _ in range(3) for part in (nn.Conv1d(128, 128, 5, padding=2), nn.GELU())]
model = nn.Sequential(nn.Conv1d(40, 128, 3, stride=2), *blocks)
loader = DataLoader(torch.randint(200, 500, (20000,)).tolist(), 16, collate_fn=collate)
train(lambda x: model(x).square().mean(), loader, fused_adam(model))
