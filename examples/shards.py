"""From WebDataset shards: python examples/shards.py 'data/shards/train-{000..005}.tar'"""

import sys

import stoker
import torch
from torch import nn

recipe = [stoker.RandomResizedCrop(128), stoker.RandomHorizontalFlip(), stoker.ToFloat()]
loader = stoker.Loader(sys.argv[1], 32, shuffle=True, transforms={"image": recipe})
model = nn.Sequential(
    nn.Conv2d(3, 32, 8, 8), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10)
)
optimizer = torch.optim.AdamW(model.parameters(), 1e-3)

for epoch in range(2):
    for batch in loader:
        loss = nn.functional.cross_entropy(model(batch["image"]), batch["label"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")
