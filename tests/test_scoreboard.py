"""The quick subset of bench/scoreboard.py: causes and lines, and nothing that depends on timing."""

import pytest
from cgroups import CannotStage
from scoreboard import run_scenario
from support.jobs import STOKER


def slow(name):
    return pytest.param(name, marks=pytest.mark.slow)


SLOW = [
    "slow_item_median_filter",
    "slow_collate_padding",
    slow("slow_sampler_balanced"),
    "too_few_workers_one",
    slow("too_many_workers_small_data"),
    "bursty_input_long_items",
    "worker_restart_short_epochs",
    "python_in_step_one_hot",
    slow("checkpoint_stall_compressed"),
    slow("logging_stall_histograms"),
    slow("gc_pauses_explicit"),
    slow("debug_mode_anomaly"),
    slow("recompilation_shapes"),
    "device_python_in_step",
]
HEALTHY = [
    "healthy_gan",
    slow("healthy_by_hand"),
    "device_healthy_hidden_wait",
    "device_healthy_print",
    slow("device_healthy_python_line"),
]


@pytest.mark.parametrize("name", SLOW)
def test_the_planted_cause_and_line_are_found(name):
    outcome = run_scenario(STOKER, name, seconds=2)
    assert outcome.has_right_causes(), outcome.report
    assert all(outcome.lines()), outcome.report
    assert outcome.problems[0]["where"]["text"]
    assert outcome.problems[0]["fixes"]
    assert outcome.report["steps"]["count"] == outcome.stopwatch["steps"]


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_job_is_called_healthy(name):
    outcome = run_scenario(STOKER, name, seconds=2)
    assert outcome.report["verdict"] == "healthy", outcome.report
    assert outcome.report["findings"][0]["cause"] == "model-bound"
    assert outcome.report["steps"]["count"] == outcome.stopwatch["steps"]


SURROUNDINGS = [
    "device_sync_every_layer",
    slow("device_slow_transfer"),
    "fault_worker_deadlock",
    "host_slow_storage",
    *map(slow, ["device_launch_bound", "device_shared", "device_throttled", "host_cpu_fallback"]),
    *map(slow, ["host_busy_neighbours", "host_cpu_quota", "host_too_many_threads"]),
    slow("host_narrow_affinity"),
    *map(slow, ["fault_gpu_memory", "fault_growing_cache", "fault_small_shm"]),
]


@pytest.mark.parametrize("name", SURROUNDINGS)
def test_a_cause_in_the_gpu_the_host_or_the_storage_is_found(name):
    try:
        outcome = run_scenario(STOKER, name, seconds=2)
    except CannotStage as reason:
        pytest.skip(str(reason))
    assert outcome.has_right_causes(), outcome.report
    assert all(outcome.lines()), outcome.report
