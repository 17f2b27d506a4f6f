"""torch.compile replays both passes as graphs."""

import torch
from parts import Decoder, adam, half, token_batches, update
from stopwatch import Stopwatch

model = torch.compile(Decoder(depth=2), mode="reduce-overhead")
optimizer, watch = adam(model), Stopwatch()
for tokens in token_batches():
    with half():
        loss = model(tokens)
    update(loss, optimizer)
    if watch.done():
        break
