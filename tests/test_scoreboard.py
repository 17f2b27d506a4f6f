"""The quick subset of bench/scoreboard.py: causes and lines, and nothing that depends on timing."""

import pytest
from scoreboard import run_scenario
from support.jobs import STOKER

SLOW = [
    "slow_item_median_filter",
    "slow_collate_padding",
    "slow_sampler_balanced",
    "too_few_workers_one",
    "too_many_workers_small_data",
    "bursty_input_long_items",
    "worker_restart_short_epochs",
    "python_in_step_one_hot",
    "checkpoint_stall_compressed",
    "logging_stall_histograms",
    "gc_pauses_explicit",
    "debug_mode_anomaly",
    "recompilation_shapes",
    "device_python_in_step",
]
HEALTHY = [
    "healthy_gan",
    "healthy_by_hand",
    "device_healthy_hidden_wait",
    "device_healthy_print",
    "device_healthy_python_line",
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
