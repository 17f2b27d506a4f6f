"""gc.collect() is called on every fourth step, to "save memory"."""

import gc

from common import FIXED, Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader

clock = Stopwatch(period=4)
learner = Learner(convnet(), clock)
while clock.running():
    for x, y in DataLoader(images(256), batch_size=32):
        learner.step(x, y)
        if len(clock.ticks) % 4 == 0 and not FIXED:
            with clock.cost("gc-pauses"):
                # planted: gc-pauses
                gc.collect()
