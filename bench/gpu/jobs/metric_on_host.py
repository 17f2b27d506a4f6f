"""A metric is worked out in Python after every step."""

from parts import FIXED, adam, half, pictures, resnet, update
from stopwatch import Stopwatch
from torch.nn import functional

model, (x, y) = resnet(), pictures()
optimizer, watch = adam(model), Stopwatch()
while not watch.done():
    with half():
        scores = model(x)
    update(functional.cross_entropy(scores, y), optimizer)
    if not FIXED:
        rows = scores.tolist()
        # planted: python-in-step
        above = [sum(each > limit for each in row for limit in range(-8, 8)) for row in rows]
