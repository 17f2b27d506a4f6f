"""What the JAX scenarios share."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

random = np.random.default_rng(0)
X = random.normal(size=(4096, 256)).astype("float32")
Y = random.integers(10, size=4096)
TARGETS = np.eye(10, dtype="float32")[Y]


def mlp(width=1024, depth=2):
    sizes = itertools.pairwise([256, *[width] * depth, 10])
    return [jnp.asarray(random.normal(size=size).astype("float32") * 0.03) for size in sizes]


def loss_of(weights, x, targets):
    for weight in weights[:-1]:
        x = jax.nn.relu(x @ weight)
    return -jnp.mean(jnp.sum(jax.nn.log_softmax(x @ weights[-1]) * targets, axis=-1))


@jax.jit
def step(weights, x, targets):
    loss, gradients = jax.value_and_grad(loss_of)(weights, x, targets)
    return jax.tree.map(lambda w, g: w - 0.01 * g, weights, gradients), loss


def batches(size=128):
    for start in itertools.cycle(range(0, len(X), size)):
        yield X[start : start + size], TARGETS[start : start + size]
