"""Trains ResNet-18 on a folder of photos."""

import torch
from materials import photo_folder
from torch.utils.data import DataLoader
from torchvision import datasets, models, transforms

steps = [transforms.RandomResizedCrop(64), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
data = datasets.ImageFolder(photo_folder(), transforms.Compose(steps))
loader = DataLoader(data, batch_size=32, shuffle=True, num_workers=2)
model, criterion = models.resnet18(num_classes=4), torch.nn.CrossEntropyLoss()
optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
for _ in range(100):
    for inputs, labels in loader:
        optimizer.zero_grad()
        loss = criterion(model(inputs), labels)
        loss.backward()
        optimizer.step()
        loss.item()
