"""Predictions are fetched one example at a time."""

from loop_clock import tick
from with_tf import X, Y, graph_mlp

x, y, logits, update, session = graph_mlp(256)
while True:
    session.run(update, {x: X[:128], y: Y[:128]})
    for row in X[:128]:
        # planted: launch-bound
        session.run(logits, {x: row[None]})
    if not tick():
        break
