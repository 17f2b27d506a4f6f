"""An ordinary pipeline with no costly stage, and no workers."""

import io
import random

import numpy as np
import torch
from common import FIXED, Learner, Stopwatch, convnet
from PIL import Image, ImageFilter
from torch.utils.data import DataLoader, Dataset


class Photos(Dataset):
    def __init__(self):
        pixels = np.random.default_rng(0).integers(0, 255, (96, 96, 3), dtype=np.uint8)
        self.file = io.BytesIO()
        Image.fromarray(pixels).save(self.file, "JPEG")

    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        image = Image.open(io.BytesIO(self.file.getvalue())).convert("RGB")
        image = image.rotate(random.uniform(-10, 10), Image.Resampling.BILINEAR)
        image = image.filter(ImageFilter.SMOOTH)
        image = image.resize((32, 32), Image.Resampling.LANCZOS)
        pixels = torch.from_numpy(np.array(image)).permute(2, 0, 1)
        return pixels / 255, index % 10


torch.set_num_threads(1)
clock = Stopwatch()
# planted: too-few-workers
loader = DataLoader(Photos(), batch_size=32, num_workers=1 if FIXED else 0)
Learner(convnet(48), clock).fit(clock.waiting(loader, "too-few-workers"))
