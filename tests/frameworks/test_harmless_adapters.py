"""Jobs in TensorFlow and JAX print the same with Stoker as without it."""

from pathlib import Path

import pytest

PYTHON = Path(__file__).resolve().parents[2] / "build" / "frameworks" / "bin" / "python"

pytestmark = pytest.mark.slow

TENSORFLOW = """
import traceback, keras, numpy as np, tensorflow as tf
keras.utils.set_random_seed(0)
tf.config.experimental.enable_op_determinism()
def rows():
    for _ in range(45):
        yield np.random.randn(16, 8).astype("float32")
spec = tf.TensorSpec((16, 8))
data = tf.data.Dataset.from_generator(rows, output_signature=spec).shuffle(4).map(lambda x: (x, x))
model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(4, trainable=False),
                          keras.layers.Dropout(0.5), keras.layers.Dense(8)])
model.compile("adam", "mse")
print(model.fit(data, verbose=0, shuffle=False).history["loss"][0].hex())

@tf.function
def step(batches):
    x, y = next(batches)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((model(x, training=True) - y) ** 2)
    model.optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
    return loss
batches = iter(data)
print([float(step(batches)).hex() for _ in range(15)])
print(tf.random.uniform([]).numpy(), np.random.rand())
model.save("model.keras")
print(keras.saving.load_model("model.keras").count_params())
try:
    step(None)
except TypeError:
    print(traceback.format_exc().count("stoker_hook"))
"""

JAX = """
import atexit, traceback, weakref
atexit.register(lambda: print("released:", last() is None))
import jax, jax.numpy as jnp

def loss_of(weights, key):
    with jax.debug_nans(False):
        x = jax.random.normal(key, (256, 256))
    return jnp.mean((x @ weights["w"] + weights["b"]) ** 2)

@jax.jit
def step(weights, key):
    loss, gradients = jax.value_and_grad(loss_of)(weights, key)
    return jax.tree.map(lambda w, g: w - 0.1 * g, weights, gradients), loss

weights = {"w": jnp.ones((256, 256)), "b": jnp.ones(256)}
for key in jax.random.split(jax.random.key(0), 40):
    weights, loss = step(weights, key)
    print(float(loss).hex(), float(jnp.var(weights["b"])))
print(type(step).__name__, step.lower(weights, key).as_text(debug_info=True).count("stoker_hook"))
last = weakref.ref(loss)
del loss

logarithm = jax.jit(jnp.log)
with jax.debug_nans(True):
    try:
        for value in (1.0, 2.0, -1.0):
            logarithm(value)
    except FloatingPointError:
        print(traceback.format_exc())
"""


def compare(work, text):
    job = [PYTHON, work.script(text)[1]]
    alone, watched = work.call(job), work.run(job, "--trace-steps", "3")
    assert alone.returncode == 0, alone.stderr
    assert (watched.returncode, watched.stdout) == (0, alone.stdout), watched.stderr
    report = work.report()
    assert report["trace"]["steps"] == pytest.approx(3, abs=1)
    assert not [warning for warning in report["warnings"] if "hook failed" in warning]
    return watched.stdout, report


def test_tensorflow_is_traced_and_counted_with_the_same_results(work):
    _, report = compare(work, TENSORFLOW)
    assert report["steps"]["count"] == 60
    assert (report["model"]["parameters"], report["model"]["trainable"]) == (76, 40)


def test_jax_is_traced_and_counted_with_the_same_results_and_no_array_kept(work):
    output, report = compare(work, JAX)
    assert "FloatingPointError" in output
    assert "released: True" in output
    assert report["steps"]["count"] == 40
    assert report["model"]["parameters"] == 257 * 256


def test_the_device_controls_reach_tensorflow_and_jax(work):
    script = """
        import jax, tensorflow as tf
        print(float(tf.ones([2, 2])[0, 0] + 1), float(jax.numpy.ones(2).sum()))
        """
    job = [PYTHON, work.script(script)[1]]
    placed = work.run(job, "--log-placement", "--gpus", "none", "--gpu-memory", "grow")
    assert "Executing op AddV2 in device" in placed.stderr
    assert "cpu_feature_guard" in placed.stderr
    quiet = work.stoker("run", "--quiet-framework", "--gpu-memory", "50%", "--", *job)
    assert "cpu_feature_guard" not in quiet.stderr
    assert placed.stdout.splitlines()[-1:] == quiet.stdout.splitlines() == ["2.0 2.0"]


def test_a_job_that_ends_while_its_pipeline_calls_python_exits(work):
    script = """
        import time, numpy as np, tensorflow as tf
        def load(index):
            time.sleep(0.01)
            return np.float32(index)
        data = tf.data.Dataset.range(10**6).map(lambda i: tf.numpy_function(load, [i], tf.float32))
        batches = iter(data.batch(8).prefetch(4))
        print(len(next(batches)))
        """
    done = work.run([PYTHON, work.script(script)[1]])
    assert (done.returncode, done.stdout) == (0, "8\n"), done.stderr
