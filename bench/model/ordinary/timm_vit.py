"""Trains a tiny vision Transformer from timm."""

import timm
import torch
from materials import photo_folder
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

steps = [transforms.RandomCrop(96), transforms.ToTensor(), transforms.Normalize(0.5, 0.5)]
loader = DataLoader(
    datasets.ImageFolder(photo_folder(), transforms.Compose(steps)), 32, shuffle=True
)
model = timm.create_model("vit_tiny_patch16_224", img_size=96, depth=6, num_classes=4)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
for _ in range(100):
    for x, y in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
