"""The machine has a GPU, and the model never reaches it."""

import simulated_device as device
import torch
from common import FIXED, Learner, Stopwatch, convnet, images
from torch import nn
from torch.utils.data import DataLoader

# staged: gpu
# planted without a line: cpu-fallback
torch.set_num_threads(1)
if FIXED:
    device.install()
model = nn.Sequential(nn.Flatten(), device.Layer(3072, 10, 0.5, 1)) if FIXED else convnet()
learner = Learner(model, Stopwatch())
while learner.clock.running():
    learner.fit(DataLoader(images(), batch_size=32))
