"""Every new sequence length compiles the model again."""

import torch
from common import FIXED, Stopwatch, mlp

torch._dynamo.config.recompile_limit = 1000
torch._dynamo.config.accumulated_recompile_limit = 1000
clock = Stopwatch()
model = mlp(64, 512)
compiled = torch.compile(model, backend="aot_eager", dynamic=False)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
while clock.running():
    length = 256 if FIXED else 200 + len(clock.ticks)
    with clock.cost("recompilation"):
        # planted: recompilation
        output = compiled(torch.ones(length, 64))
    output.square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    clock.tick()
