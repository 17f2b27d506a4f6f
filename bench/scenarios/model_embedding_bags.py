"""A bag of hashed words is trained by plain SGD with dense gradients."""

import torch
from common import FIXED, Stopwatch
from torch import nn
from torch.utils.data import DataLoader

bags = nn.EmbeddingBag(400_000, 64, sparse=FIXED)
model, clock = nn.Sequential(bags, nn.Linear(64, 512), nn.ReLU(), nn.Linear(512, 2048)), Stopwatch()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for words in DataLoader(torch.randint(400_000, (200_000, 12)), 128):
    model(words).square().mean().backward()
    # planted: dense-embedding
    optimizer.step()
    optimizer.zero_grad()
    clock.tick()
    if not clock.running():
        break
