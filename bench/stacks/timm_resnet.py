"""timm's data pipeline, with RandAugment, feeds a ResNet from large photos."""

import timm
import torch
from shared import photo_folder, tick
from timm.data import create_dataset, create_loader
from timm.optim import create_optimizer_v2

torch.set_num_threads(1)
loader = create_loader(
    create_dataset("", photo_folder()),
    input_size=64,
    batch_size=8,
    is_training=True,
    auto_augment="rand-m9-mstd0.5",
    num_workers=0,
    persistent_workers=False,
    device=torch.device("cpu"),
)
model = timm.create_model("resnet18", num_classes=2)
optimizer = create_optimizer_v2(model, "sgd", lr=0.01)
for x, y in loader:
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()
    if not tick():
        break
