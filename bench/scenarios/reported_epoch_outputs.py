"""Outputs are kept for the epoch's end. After github.com/TRI-ML/packnet-sfm/issues/47."""

import torch
from common import FIXED, plain_learner, repeated

torch.set_num_threads(1)


class Trainer:
    def __init__(self):
        self.learner = plain_learner()

    def train(self):
        outputs = []
        for x, y in repeated():
            output = {"loss": self.learner.step(x, y), "depth": x.repeat(3, 1)}
            # planted: memory-growth
            outputs.append(output["loss"].item() if FIXED else output)
            if not self.learner.clock.running():
                return outputs


Trainer().train()
