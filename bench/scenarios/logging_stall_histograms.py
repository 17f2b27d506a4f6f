"""TensorBoard histograms of every weight, on every step."""

from common import FIXED, Learner, Stopwatch, mlp, vectors
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

clock = Stopwatch()
learner = Learner(mlp(width=512), clock)
writer = SummaryWriter("events")
while clock.running():
    for x, y in DataLoader(vectors(), batch_size=256):
        learner.step(x, y)
        with clock.cost("logging-stall"):
            for name, weight in [] if FIXED else learner.model.named_parameters():
                # planted: logging-stall
                writer.add_histogram(name, weight, len(clock.ticks))
