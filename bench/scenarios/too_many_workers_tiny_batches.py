"""Ready-made batches take longer to hand over than to load."""

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader

batches = [(torch.randn(8, 16), torch.randint(10, (8,))) for _ in range(100)] * 2000
torch.set_num_threads(1)
clock = Stopwatch()
# planted: too-many-workers
loader = DataLoader(batches, batch_size=None, num_workers=0 if FIXED else 2)
Learner(mlp(16, 64), clock).fit(clock.waiting(loader, "too-many-workers"))
