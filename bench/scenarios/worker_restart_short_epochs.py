"""Workers that are slow to start are started again for every short epoch."""

import time

import torch
from common import FIXED, Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader


def open_database(worker_id):
    time.sleep(0.15)


torch.set_num_threads(1)
clock = Stopwatch(period=12)
# planted: worker-restart
loader = DataLoader(
    images(384), 32, num_workers=2, worker_init_fn=open_database, persistent_workers=FIXED
)
learner = Learner(convnet(), clock)
while clock.running():
    for x, y in clock.waiting(loader, "worker-restart"):
        learner.step(x, y)
