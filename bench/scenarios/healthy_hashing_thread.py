"""A thread is hard at work beside the loop, on a core of its own and without the GIL."""

import hashlib
import threading

import torch
from common import Learner, Stopwatch, convnet, images, keep_freed_memory

shard = bytes(50_000_000)


def verify():
    while True:
        hashlib.sha256(shard).digest()


keep_freed_memory()
torch.set_num_threads(1)
learner = Learner(convnet().to(memory_format=torch.channels_last), Stopwatch())
x, y = images(64).tensors
threading.Thread(target=verify, daemon=True).start()
while learner.clock.running():
    learner.step(x, y)
