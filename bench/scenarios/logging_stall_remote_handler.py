"""A logging handler posts each record to a slow service."""

import logging
import time

from common import FIXED, Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader


class Remote(logging.Handler):
    def emit(self, record):
        # planted: logging-stall
        time.sleep(0 if FIXED else 0.015)


logging.basicConfig(level=logging.INFO, handlers=[Remote()])
clock = Stopwatch()
learner = Learner(convnet(), clock)
while clock.running():
    for x, y in DataLoader(images(), batch_size=32):
        loss = learner.step(x, y)
        with clock.cost("logging-stall"):
            logging.info("loss %.3f", loss.item())
