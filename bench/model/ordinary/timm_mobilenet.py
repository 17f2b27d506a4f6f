"""Trains MobileNetV3 from timm on a folder of photos."""

import timm
import torch
from materials import photo_folder
from timm.data import create_transform
from timm.optim import create_optimizer_v2
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

data = ImageFolder(photo_folder(), create_transform(96, is_training=True))
loader = DataLoader(data, batch_size=32, shuffle=True)
model = timm.create_model("mobilenetv3_small_100", num_classes=4)
optimizer = create_optimizer_v2(model, opt="adamw", lr=1e-3)
for _ in range(100):
    for x, y in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
