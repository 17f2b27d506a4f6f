"""Restarting workers, and a confusion matrix counted in Python."""

import torch
from common import FIXED, Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader


def confusion(labels):
    pairs = [(a, b) for a in labels[:4] for b in labels[:4]]
    # planted: python-in-step
    return [sum(a + b == cell % 19 for a, b in pairs) for cell in range(1 if FIXED else 12_000)]


torch.set_num_threads(1)
clock = Stopwatch(period=4)
learner = Learner(convnet(), clock)
# planted: worker-restart
loader = DataLoader(images(128), 32, num_workers=2, persistent_workers=FIXED)
while clock.running():
    for x, y in clock.waiting(loader, "worker-restart"):
        learner.step(x, y)
        with clock.cost("python-in-step"):
            confusion(y.tolist())
