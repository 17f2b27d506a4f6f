"""A median filter on every image, in one worker."""

import numpy as np
import torch
from common import FIXED, Learner, Stopwatch, convnet
from PIL import Image, ImageFilter
from torch.utils.data import DataLoader, Dataset


class Photos(Dataset):
    def __init__(self):
        self.pixels = np.random.default_rng(0).integers(0, 255, (64, 48, 48, 3), dtype=np.uint8)

    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        image = Image.fromarray(self.pixels[index % 64])
        if not FIXED:
            # planted: slow-item
            image = image.filter(ImageFilter.MedianFilter(5))
        pixels = np.array(image.resize((32, 32)), dtype=np.float32)
        return torch.from_numpy(pixels).permute(2, 0, 1) / 255, index % 10


torch.set_num_threads(1)
clock = Stopwatch()
loader = DataLoader(Photos(), batch_size=32, shuffle=True, num_workers=1)
Learner(convnet(), clock).fit(clock.waiting(loader, "slow-item"))
