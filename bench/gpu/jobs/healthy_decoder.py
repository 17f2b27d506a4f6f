"""The loss is printed in every step, which costs a busy device little."""

from parts import Decoder, adam, half, token_batches, update
from stopwatch import Stopwatch

model = Decoder()
optimizer, watch = adam(model), Stopwatch()
for tokens in token_batches():
    with half():
        loss = model(tokens)
    update(loss, optimizer)
    print(f"loss {loss.item():.3f}")
    if watch.done():
        break
