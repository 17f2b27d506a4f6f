"""A discriminator joins after pretraining. After github.com/mush42/optispeech/issues/6."""

import time

import torch
from common import SECONDS, plain_learner, repeated

torch.set_num_threads(1)
generator, discriminator, start = plain_learner(), plain_learner().model, time.monotonic()
for x, y in repeated():
    if time.monotonic() - start > SECONDS / 2:
        discriminator(x.repeat(8, 1)).mean().backward()
    generator.step(x, y)
    if not generator.clock.running():
        break
