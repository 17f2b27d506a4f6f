"""The quick subset of bench/frameworks/framework_scoreboard.py, with the real frameworks."""

import runpy
from pathlib import Path

import pytest
from support.jobs import STOKER

BENCH = Path(__file__).resolve().parents[2] / "bench" / "frameworks"
run_scenario = runpy.run_path(str(BENCH / "framework_scoreboard.py"))["run_scenario"]

pytestmark = pytest.mark.slow

# With a word that the fix must have.
SLOW = {
    "tf_slow_item_fit": "num_parallel_calls",
    "tf_eager_step_tape": "tf.function",
    "tf_recompilation_scalar": "as a tensor",
    "tf_slow_transfer_feed": "NumPy",
    "jax_python_in_step_one_hot": "jax.jit",
    "tf_python_in_step_predict": "predict_on_batch",
    "jax_slow_item_thread": "cheaper",
    "jax_eager_step": "jax.jit",
    "jax_recompilation_shapes": "fixed shapes",
    "lightning_checkpoint_stall": "every_n_train_steps",
    "trainer_too_few_workers": "dataloader_num_workers",
}
HEALTHY = ["tf_healthy_fit", "jax_healthy_hidden_python", "lightning_healthy", "trainer_healthy"]


@pytest.mark.parametrize("name", SLOW)
def test_the_planted_cause_and_line_are_found(name, tmp_path):
    outcome = run_scenario(STOKER, name, tmp_path, seconds=2)
    assert outcome.has_right_causes(), outcome.report
    assert all(map(outcome.has_right_line, outcome.planted)), outcome.report
    assert SLOW[name] in outcome.problems[0]["fixes"][0]["summary"]
    assert outcome.report["steps"]["count"] == outcome.stopwatch["steps"]


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_job_is_called_healthy(name, tmp_path):
    outcome = run_scenario(STOKER, name, tmp_path, seconds=2)
    assert outcome.report["verdict"] == "healthy", outcome.report
    assert outcome.report["steps"]["count"] == outcome.stopwatch["steps"]
