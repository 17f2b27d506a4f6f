"""The hook sees how real FSDP, ZeRO and tensor-parallel ranks divide a job."""

import json
import sys
from pathlib import Path

import pytest
from support.jobs import causes

JOB = str(Path(__file__).with_name("sharded.py"))
pytestmark = [pytest.mark.slow, pytest.mark.alone]


@pytest.mark.parametrize(
    ("layout", "ranks", "is_faulty"),
    [
        ("fsdp1", 2, True),
        ("fsdp2", 2, True),
        ("zero1", 2, True),
        ("zero3", 2, True),
        ("tensor_and_data", 4, True),
        ("tensor", 2, False),
        ("sequence", 2, False),
        ("pipeline", 2, False),
    ],
)
def test_reading_the_same_data_is_a_fault_only_between_replicas(work, layout, ranks, is_faulty):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"]
    done = work.run(
        [*launcher, f"--nproc-per-node={ranks}", JOB, layout, "no-sampler"], "--interface", "lo"
    )
    assert done.returncode == 0, done.stderr
    report, stopwatch = work.report(), json.loads((work.folder / "stopwatch.json").read_text())
    assert ("unsharded-data" in causes(report)) == is_faulty
    assert report["steps"]["count"] == stopwatch["steps"]
