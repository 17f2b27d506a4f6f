"""Short sequences are padded to one length, to avoid recompiling."""

import jax
import jax.numpy as jnp
import numpy as np
from loop_clock import tick
from with_jax import mlp, random


@jax.jit
def step(weights, tokens):
    def loss_of(weights):
        return jnp.mean(jax.nn.relu(weights[0][tokens] @ weights[1]) ** 2)

    loss, gradients = jax.value_and_grad(loss_of)(weights)
    return jax.tree.map(lambda w, g: w - 0.01 * g, weights, gradients), loss


weights = mlp(512)
while tick():
    rows = [random.integers(1, 256, size=random.integers(10, 50)) for _ in range(8)]
    # planted: padding-waste
    tokens = np.stack([np.pad(row, (0, 256 - len(row))) for row in rows])
    weights, loss = step(weights, tokens)
    float(loss)
