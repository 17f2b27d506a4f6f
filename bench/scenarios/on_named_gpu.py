"""Models of real size on the simulated device. Their tensors have shapes and no data."""

import simulated_device as device
import torch
from common import Stopwatch

device.install(name="NVIDIA A100-SXM4-40GB")
torch.set_default_device("meta")
torch.set_num_threads(1)


def train(model, loss_of, device_ms):
    """The device's time is stated, since nothing is computed."""
    optimizer, clock = torch.optim.SGD(model.parameters()), Stopwatch()
    result = device.Scalar(torch.zeros((), device="cpu"))
    while clock.running():
        device.launch(device_ms / 3)
        loss = loss_of()
        device.launch(2 * device_ms / 3)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        result.item()
        clock.tick()
