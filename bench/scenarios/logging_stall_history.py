"""The whole history is written out again every fifth step."""

import json

import torch
from common import FIXED, Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader

torch.set_num_threads(1)
clock = Stopwatch(period=5)
learner = Learner(convnet(), clock)
history = [{"step": step, "loss": 1 / (step + 1)} for step in range(10 if FIXED else 12_000)]
while clock.running():
    for x, y in DataLoader(images(960), batch_size=32):
        history[-1]["loss"] = learner.step(x, y).item()
        if len(clock.ticks) % 5 == 0:
            with clock.cost("logging-stall"), open("history.json", "w") as file:
                # planted: logging-stall
                json.dump(history, file, indent=1)
