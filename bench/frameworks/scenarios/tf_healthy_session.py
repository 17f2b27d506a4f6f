"""One Session.run in each step, fed with arrays of the right type."""

from loop_clock import tick
from with_tf import X, Y, graph_mlp

x, y, _, update, session = graph_mlp(256)
while True:
    session.run(update, {x: X[:1024], y: Y[:1024]})
    if not tick():
        break
