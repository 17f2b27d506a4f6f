"""Gradients are taken with no jax.jit."""

import jax
from loop_clock import tick
from with_jax import batches, loss_of, mlp

weights = mlp(width=64, depth=6)
for x, targets in batches():
    # planted: eager-step
    gradients = jax.grad(loss_of)(weights, x, targets)
    weights = jax.tree.map(lambda w, g: w - 0.01 * g, weights, gradients)
    if not tick():
        break
