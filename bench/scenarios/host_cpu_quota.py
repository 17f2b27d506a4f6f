"""A sound job, in a container that is allowed half a core."""

import torch
from common import Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader

# staged: half_a_core
# planted without a line: cpu-quota
torch.set_num_threads(1)
learner = Learner(convnet(), Stopwatch())
loader = DataLoader(images(), batch_size=32)
while learner.clock.running():
    learner.fit(loader)
