"""An operation is added to a session's graph in every step."""

import tensorflow as tf
from loop_clock import tick
from with_tf import X, Y, graph_mlp

x, y, logits, update, session = graph_mlp(256)
while True:
    session.run(update, {x: X[:128], y: Y[:128]})
    # planted: recompilation
    session.run(tf.argmax(logits, axis=1), {x: X[:128]})
    if not tick():
        break
