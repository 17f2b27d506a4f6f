"""Lists of lists are fed to a session."""

from loop_clock import tick
from with_tf import X, Y, graph_mlp

x, y, _, update, session = graph_mlp(256)
rows = X[:1024].tolist()
while True:
    # planted: slow-transfer
    session.run(update, feed_dict={x: rows, y: Y[:1024]})
    if not tick():
        break
