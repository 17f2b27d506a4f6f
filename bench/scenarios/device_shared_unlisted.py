"""Another container's process uses the card, and NVML does not list it."""

# staged: hidden_neighbour
import on_device
import simulated_device as device

# Its share cannot be measured, so the truth is a note, and the verdict `unknown`.
device.slowdown = 2
learner = on_device.learner(5, 10)
for x, y in on_device.batches():
    device.Scalar(learner.step(x, y)).item()
    if not learner.clock.running():
        break
