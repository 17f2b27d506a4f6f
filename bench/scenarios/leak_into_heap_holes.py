"""A list keeps part of each batch. The heap grows in fits, since each step frees far more."""

import torch
from common import FIXED, Learner, Stopwatch, convnet
from torchvision import tv_tensors

torch.set_num_threads(1)
learner, seen = Learner(convnet(8), Stopwatch()), []
batch, labels = tv_tensors.Image(torch.rand(32, 3, 64, 64)), torch.zeros(32, dtype=int)
while learner.clock.running():
    x = batch.clone()
    loss = learner.step(x, labels)
    # planted: memory-growth
    seen.append({"input": None if FIXED else x[:8].clone(), "loss": loss.item()})
