"""run_eagerly was left on after debugging."""

from with_tf import Clock, X, Y, cross_entropy, mlp

model = mlp(width=64, depth=6)
# planted: eager-step
model.compile("adam", cross_entropy, run_eagerly=True)
model.fit(X, Y, epochs=1000, verbose=0, callbacks=[Clock()])
