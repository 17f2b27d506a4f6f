"""num_workers=0 on data that is already in memory."""

from common import Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader

clock = Stopwatch()
learner = Learner(convnet(64), clock)
loader = DataLoader(images(), batch_size=32, shuffle=True)
while clock.running():
    for x, y in loader:
        print(f"loss {learner.step(x, y).item():.3f}")
