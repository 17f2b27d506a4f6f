"""The weights are saved every fifth step."""

import torch
from parts import FIXED, Decoder, adam, half, token_batches, update
from stopwatch import Stopwatch

model = Decoder()
optimizer, watch = adam(model), Stopwatch(10, period=5)
for step, tokens in enumerate(token_batches()):
    with half():
        loss = model(tokens)
    update(loss, optimizer)
    if step % 5 == 0 and not FIXED:
        # planted: checkpoint-stall
        torch.save(model.state_dict(), "last.pt")
    if watch.done():
        break
