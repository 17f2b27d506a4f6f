"""A thread of the script's own makes the batches, more slowly than the step uses them."""

import queue
import threading

import numpy as np
from loop_clock import tick
from with_jax import batches, mlp, step


def prepare():
    for batch in batches():
        # planted: slow-item
        np.sort(np.random.rand(3_000_000))
        ready.put(batch)


weights, ready = mlp(), queue.Queue(2)
threading.Thread(target=prepare, daemon=True).start()
while True:
    weights, loss = step(weights, *ready.get())
    if not tick():
        break
