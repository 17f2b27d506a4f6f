"""A sound job, on a machine that others keep busy."""

import torch
from common import Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader

# staged: busy_neighbours
# planted without a line: busy-host
torch.set_num_threads(1)
learner = Learner(convnet(), Stopwatch())
loader = DataLoader(images(), batch_size=32)
while learner.clock.running():
    learner.fit(loader)
