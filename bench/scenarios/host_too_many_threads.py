"""A thread count that was copied from a far larger machine."""

import os

import torch
from common import FIXED, Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader

# planted: thread-oversubscription
torch.set_num_threads(os.cpu_count() * (1 if FIXED else 32))
learner = Learner(convnet(), Stopwatch())
loader = DataLoader(images(), batch_size=32)
while learner.clock.running():
    learner.fit(loader)
