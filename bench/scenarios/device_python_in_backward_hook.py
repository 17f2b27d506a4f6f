"""A slow gradient hook, which runs on the engine's thread while the loop's sleeps."""

import on_device
import simulated_device as device
from common import FIXED


def study(gradient):
    if not FIXED:
        # planted: python-in-step
        sum(n * n for n in range(800_000))


learner = on_device.learner(5, 10)
learner.model[2].weight.register_hook(study)
for x, y in on_device.batches():
    device.Scalar(learner.step(x, y)).item()
    if not learner.clock.running():
        break
