"""The loop empties the cache after every step."""

import on_device
import torch

learner = on_device.learner()
for x, y in on_device.batches():
    learner.step(x, y)
    # planted: allocator-churn
    torch.cuda.empty_cache()
    if not learner.clock.running():
        break
