"""`predict` is called on one batch in every step."""

from loop_clock import tick
from with_tf import batches, mlp, step_of

model = mlp()
step = step_of(model)
for x, y in batches():
    step(x, y)
    # planted: python-in-step
    model.predict(x[:8], verbose=0)
    if not tick():
        break
