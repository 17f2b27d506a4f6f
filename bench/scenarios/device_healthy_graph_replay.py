"""Each step is one replay of a graph, and the loop has no loader."""

import on_device
import simulated_device as device
import torch

torch.set_num_threads(1)
learner, x, y = on_device.learner(), torch.ones(8, 32), torch.ones(8, dtype=torch.long)
with torch.cuda.stream(torch.cuda.Stream()):
    for _ in range(3):
        learner.step(x, y)
torch.cuda.synchronize()
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    loss = learner.model(x).mean()
    loss.backward()
    learner.optimizer.step()
while learner.clock.running():
    graph.replay()
    device.Scalar(loss).item()
    learner.clock.tick()
