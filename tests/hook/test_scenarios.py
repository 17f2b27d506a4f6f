"""The recorder sees what a scenario did. tests/test_golden.py checks what follows from that."""

import runpy
from pathlib import Path

import pytest
from cgroups import CannotStage
from scoreboard import run_scenario
from support.jobs import STOKER
from support.recordings import lines_named

FRAMEWORKS = Path(__file__).resolve().parents[2] / "bench" / "frameworks"


def slow(*names):
    return [pytest.param(name, marks=pytest.mark.slow) for name in names]


def assert_was_seen(outcome, folder):
    assert outcome.report["steps"]["count"] == outcome.stopwatch["steps"]
    assert set(filter(None, outcome.planted.values())) <= lines_named(folder, f"{outcome.name}.py")


@pytest.mark.parametrize(
    "name",
    [
        "slow_item_median_filter",
        *slow("worker_restart_short_epochs", "healthy_gan"),
        "device_python_in_step",
        *slow("slow_sampler_balanced", "checkpoint_stall_compressed", "logging_stall_histograms"),
        *slow("gc_pauses_explicit", "debug_mode_anomaly", "recompilation_shapes"),
    ],
)
def test_every_step_and_the_planted_line_are_recorded(name, tmp_path):
    outcome = run_scenario(STOKER, name, seconds=2, keep=tmp_path)
    assert_was_seen(outcome, next(tmp_path.iterdir()))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("tf_slow_item_fit", "tf_eager_step_tape", "tf_recompilation_scalar"),
        *("tf_slow_transfer_feed", "tf_python_in_step_predict", "tf_healthy_fit"),
        *("jax_python_in_step_one_hot", "jax_slow_item_thread", "jax_eager_step"),
        *("jax_recompilation_shapes", "lightning_healthy", "trainer_too_few_workers"),
    ],
)
def test_the_same_holds_in_other_frameworks(name, tmp_path):
    run = runpy.run_path(str(FRAMEWORKS / "framework_scoreboard.py"))["run_scenario"]
    outcome = run(STOKER, name, tmp_path, seconds=2)
    assert outcome.report["steps"]["count"] == outcome.stopwatch["steps"]


@pytest.mark.parametrize(
    "name", ["fault_worker_deadlock", *slow("fault_gpu_memory", "fault_small_shm")]
)
def test_a_fault_is_found_with_its_line(name):
    try:
        outcome = run_scenario(STOKER, name, seconds=2)
    except CannotStage as reason:
        pytest.skip(str(reason))
    assert outcome.has_right_causes(), outcome.report
    assert all(outcome.lines()), outcome.report
