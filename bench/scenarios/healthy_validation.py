"""A validation pass and a small save after each epoch, with lasting workers."""

import torch
from common import Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader

torch.set_num_threads(1)
clock = Stopwatch(period=24)
learner = Learner(convnet(48), clock)
training = DataLoader(images(768), 32, shuffle=True, num_workers=1, persistent_workers=True)
held_out = DataLoader(images(512), 64)
while clock.running():
    for x, y in training:
        learner.step(x, y)
    with torch.no_grad():
        correct = sum((learner.model(x).argmax(1) == y).sum().item() for x, y in held_out)
    torch.save(learner.model.state_dict(), "model.pt")
