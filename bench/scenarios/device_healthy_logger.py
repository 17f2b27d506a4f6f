"""A logger call absorbs the queued work."""

import logging

import on_device
import simulated_device as device
import torch
from common import vectors
from torch.utils.data import DataLoader

torch.set_num_threads(1)
logging.basicConfig(level=logging.INFO)
learner = on_device.learner()
while learner.clock.running():
    for x, y in DataLoader(vectors(128, 32), batch_size=8):
        loss = device.Scalar(learner.step(x, y))
        logging.info("loss %s", loss)
