"""From COCO annotations: python examples/detection.py data/coco.json"""

import sys

import stoker
import torch
from torch import nn

SIZE = 160
transforms = {
    "boxes": stoker.AsBoxes(),
    ("image", "boxes"): [
        stoker.RandomResizedCrop(SIZE, scale=(0.5, 1)),
        stoker.RandomHorizontalFlip(),
    ],
    "image": [
        stoker.RandomApply([stoker.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8),
        stoker.RandomApply([stoker.GaussianBlur(5)], 0.2),
        stoker.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ],
}
loader = stoker.Loader(sys.argv[1], 16, shuffle=True, transforms=transforms)
model = nn.Sequential(nn.Conv2d(3, 32, 8, 8), nn.ReLU(), nn.Conv2d(32, 4, 3, 2))
optimizer = torch.optim.SGD(model.parameters(), 1e-3)

for epoch in range(2):
    for batch in loader:
        boxes = batch["boxes"] / SIZE
        # Padding has no area, and nor has a box that was cropped away.
        is_real = (boxes[..., 2:] > boxes[..., :2]).all(-1)
        guesses = model(batch["image"]).flatten(2).transpose(1, 2)
        loss = torch.cdist(boxes, guesses, p=1).min(-1).values[is_real].sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")
