"""`make test-gpu`, on the simulated device."""

import json
import lzma
import sys
from pathlib import Path

import pytest
import stand_in_gpus
from gpu import try_gpu
from support.jobs import STAND_INS, STOKER

COMMAND = [sys.executable, try_gpu.__file__, "--stoker", STOKER, "--jobs", "jobs", "--out", "out"]
JOB = """
import sys, time, torch, simulated_device as device
from stopwatch import Stopwatch
device.install()
class StandInForProfiler:
    def __init__(self):
        self.start = time.monotonic() - device.idle_clock()
    def stop_ms(self):
        return (time.monotonic() - device.idle_clock() - self.start) * 1000
model = device.Layer(8, 8, 5, 10)
optimizer, watch = torch.optim.SGD(model.parameters()), Stopwatch(kernels=StandInForProfiler)
while not watch.done():
    loss = model(torch.ones(2, 8)).sum()
    loss.backward()
    optimizer.step()
    device.Scalar(loss).item()
    # planted: python-in-step
    "--fixed" in sys.argv or sum(n * n for n in range(400_000))
"""


def test_without_a_gpu_it_says_so_and_fails(work):
    env = stand_in_gpus.environment(work.folder / "gpus")
    (work.folder / "gpus" / "gpu0").unlink()
    done = work.call(COMMAND, env=env)
    assert (done.returncode, done.stdout[:13]) == (1, "No NVIDIA GPU")


@pytest.mark.slow
def test_it_scores_a_job_and_leaves_a_case_that_names_no_place(work):
    (work.folder / "jobs").mkdir()
    work.script(JOB, "jobs/slow.py")
    work.script("raise SystemExit('it broke')", "jobs/broken.py")
    env = stand_in_gpus.environment(work.folder / "gpus") | {"SCENARIO_SECONDS": "1.5"}
    env["PYTHONPATH"] = f"{STAND_INS}:{Path(try_gpu.__file__).with_name('jobs')}"
    done = work.call(COMMAND, env=env)
    assert done.returncode == 1
    assert "did not run: it broke" in done.stdout
    row = next(line for line in done.stdout.splitlines() if line.startswith("slow")).split()
    assert row[1:3] == ["python-in-step", "right"]
    assert float(row[8]) == pytest.approx(15, abs=0.2)
    case = work.folder / "out" / "gpu_slow"
    assert json.loads((case / "truth.json").read_text())["causes"] == {"python-in-step": 18}
    assert sys.prefix.encode() not in lzma.decompress((case / "run.stoker.xz").read_bytes())


def outcome(planted, said, watched_ms=100):
    findings = [{"cause": said, "severity": "problem", "where": None}] if said else []
    report = {"findings": findings, "verdict": "slow" if said else "healthy"}
    causes = {planted: None} if planted else {}
    return try_gpu.Outcome("job", causes, report, {"step_ms": 100}, {"step_ms": watched_ms}, None)


@pytest.mark.parametrize(
    ("outcomes", "passes"),
    [
        ([outcome("a", "a")] * 9 + [outcome("a", "b"), outcome(None, None)], True),
        ([outcome("a", "a")] * 8 + [outcome("a", None)] * 2, False),
        ([outcome("a", "a"), outcome(None, "a")], False),
        ([outcome("a", "a", watched_ms=102)], False),
    ],
)
def test_each_goal_can_fail_it(outcomes, passes):
    assert try_gpu.meets_goals(outcomes, failures=0) == passes
