"""End to end on the simulated device, with the stand-in for NVML and its absent and odd values."""

import pytest
import stand_in_gpus
from support.jobs import causes

NOT_AVAILABLE = 2**64 - 1
DEVICE_BOUND = """
import simulated_device as device
device.install({index})
model = device.Layer(8, 8, 10, 20)
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
for step in range(60):
    device.Scalar(learn(model, optimizer, torch.ones(2, 8))).item()
"""


def report_with(work, *gpus, index=0):
    env = stand_in_gpus.environment(work.folder / "gpus", *gpus)
    done = work.run(work.torch_script(DEVICE_BOUND.format(index=index)), env=env)
    assert done.returncode == 0, done.stderr
    return work.report()


def test_the_jobs_gpu_is_found_among_others(work):
    neighbour = {"foreign_pid": 1, "foreign_bytes": 9 << 30, "foreign_percent": 99}
    report = report_with(work, neighbour, {"lost": 1}, {"sm_percent_when_busy": 20}, index=2)
    (gpu,) = report["gpus"]
    assert (gpu["index"], gpu["ranks"]) == (2, [0])
    assert "gpu-shared" not in causes(report)
    assert gpu["sm_percent"] == pytest.approx(gpu["busy_percent"] / 5, abs=2)


@pytest.mark.slow
def test_what_nvml_leaves_out_is_absent_and_the_share_under_mig_is_not_guessed(work):
    absent = {"total_bytes": None, "own_bytes": NOT_AVAILABLE, "milliwatts": None, "reasons": None}
    report = report_with(work, {"mig": 1, "host_pid_offset": 10**6, **absent})
    (gpu,) = report["gpus"]
    assert [gpu[key] for key in ("busy_percent", "used_bytes", "watts")] == [None] * 3
    assert (gpu["processes"][0]["bytes"], gpu["processes"][0]["is_ours"]) == (None, None)
    assert "MIG" in str(report["not_measured"])


@pytest.mark.slow
def test_a_shared_gpu_whose_shares_are_unknown_is_not_called_healthy(work):
    report = report_with(work, {"foreign_pid": 1, "foreign_bytes": 1, "tells_shares": 0})
    assert report["verdict"] != "healthy"
    assert [each["cost_ms"] for each in report["findings"] if each["cause"] == "gpu-shared"] == [
        None
    ]


@pytest.mark.slow
def test_a_hung_driver_costs_only_its_readings(work):
    report = report_with(work, {"hangs_for_seconds": 600})
    assert (report["steps"]["count"] > 0, report["gpus"]) == (True, [])
