"""timm's training recipe, loaded by Stoker: python examples/vision_timm.py data/img"""

import sys

import stoker
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD, Mixup
from timm.loss import SoftTargetCrossEntropy
from torch import nn

recipe = [
    stoker.RandomResizedCrop(128, interpolation="bicubic"),
    stoker.RandomHorizontalFlip(),
    # torchvision's policy, which is near to timm's rand-m9 but not the same.
    stoker.RandAugment(interpolation="bicubic", fill=(124, 116, 104)),
    stoker.Normalize(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD),
    stoker.RandomErasing(0.25),
]
loader = stoker.Loader(
    sys.argv[1], 32, shuffle=True, drop_last=True, transforms={"image": recipe}, channels_last=True
)
classes = len(loader.classes)
mixup = Mixup(mixup_alpha=0.8, cutmix_alpha=1.0, num_classes=classes)
model = nn.Sequential(
    nn.Conv2d(3, 32, 8, 8),
    nn.ReLU(),
    nn.Conv2d(32, 64, 3, 2),
    nn.ReLU(),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
    nn.Linear(64, classes),
)
optimizer, criterion = torch.optim.AdamW(model.parameters(), 1e-3), SoftTargetCrossEntropy()

for epoch in range(2):
    for batch in loader:
        images, targets = mixup(batch["image"], batch["label"])
        loss = criterion(model(images), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")
