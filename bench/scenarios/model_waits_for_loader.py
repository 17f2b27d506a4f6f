"""A loader sets the pace, so a faster model buys nothing. The twin tries bfloat16."""

import time

import torch
from common import FIXED, bfloat16, fused_adam, train
from torch import nn
from torch.utils.data import DataLoader


def fetch(_indices):
    time.sleep(0.06)
    return torch.ones(512, 1024)


def loss_of(x):
    with bfloat16(FIXED):
        return model(x).float().square().mean()


torch.set_num_threads(1)
model = nn.Sequential(nn.Linear(1024, 512), nn.ReLU(), nn.Linear(512, 1024))
# planted: too-few-workers
loader = DataLoader(range(10**6), 512, num_workers=1, collate_fn=fetch)
train(loss_of, loader, fused_adam(model))
