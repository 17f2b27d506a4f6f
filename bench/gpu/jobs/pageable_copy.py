"""Large frames are copied from pageable memory, while the device waits."""

import torch
from parts import DEVICE, FIXED, PICTURES, adam, half, resnet, update
from stopwatch import Stopwatch
from torch.nn import functional

frames = torch.randn(PICTURES, 3, 640, 640)
frames = frames.pin_memory() if FIXED else frames
model, labels = resnet(18), torch.randint(1000, (PICTURES,), device=DEVICE)
optimizer, watch = adam(model), Stopwatch()
while not watch.done():
    # planted: slow-transfer
    x = frames.to(DEVICE, non_blocking=FIXED)
    with half():
        loss = functional.cross_entropy(model(functional.avg_pool2d(x, 3)), labels)
    update(loss, optimizer)
