"""Runs small jobs under the installed `stoker`, as a user would."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from support.schema import checked_report

STOKER = os.environ.get("STOKER", str(Path(sys.executable).with_name("stoker")))
# Set this to try the hook with another Python and PyTorch.
JOB_PYTHON = os.environ.get("STOKER_JOB_PYTHON", sys.executable)
STAND_INS = Path(__file__).resolve().parents[1] / "stand_ins" / "site-packages"

TORCH_PREAMBLE = """\
import os, sys, time, torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset
torch.manual_seed(0)
torch.set_num_threads(1)
def learn(model, optimizer, x):
    optimizer.zero_grad()
    loss = model(x).square().mean()
    loss.backward()
    optimizer.step()
    return loss
def small():
    model = nn.Sequential(nn.Linear(8, 1024), nn.Linear(1024, 1024), nn.Linear(1024, 1))
    return model, torch.optim.SGD(model.parameters(), lr=0.001)
"""

ENDLESS_TRAINING = """
model, optimizer = small()
for step in range(10**9):
    learn(model, optimizer, torch.ones(64, 8))
    if step == 60:
        open("training", "w").close()
    if os.path.exists("finish"):
        print("finished")
        break
"""


class Workspace:
    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def script(self, text, name="job.py"):
        (self.folder / name).write_text(textwrap.dedent(text))
        return [JOB_PYTHON, name]

    def torch_script(self, text):
        return self.script(TORCH_PREAMBLE + textwrap.dedent(text))

    def line_of(self, part, name="job.py"):
        lines = (self.folder / name).read_text().splitlines()
        return next(number for number, line in enumerate(lines, start=1) if part in line)

    def watched(self, command, *options):
        return [STOKER, "run", "--out", "run", *options, "--", *command]

    def call(self, command, env=None, **options):
        environment = {**os.environ, "PYTHONPATH": str(STAND_INS), **(env or {})}
        return subprocess.run(
            command,
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )

    def run(self, command, *stoker_options, **options):
        return self.call(self.watched(command, *stoker_options), **options)

    def start(self, command, *stoker_options):
        process = subprocess.Popen(
            self.watched(command, *stoker_options),
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def start_alone(self, command, **variables):
        environment = {**os.environ, **variables}
        process = subprocess.Popen(
            command, cwd=self.folder, env=environment, start_new_session=True
        )
        self.started.append(process)
        return process

    def attach(self, pid, *options):
        done = self.stoker("attach", "--json", "--out", "run", *options, pid)
        assert done.returncode == 0, done.stderr
        return checked_report(done.stdout)

    def diagnose(self, text, *stoker_options):
        done = self.run(self.torch_script(text), *stoker_options)
        assert done.returncode == 0, done.stderr
        return self.report()

    def report(self):
        return checked_report((self.folder / "run" / "report.json").read_text())

    def stoker(self, *arguments, **options):
        return self.call([STOKER, *map(str, arguments)], **options)

    def report_on(self, *paths):
        done = self.stoker("report", "--json", *paths)
        assert done.returncode == 0, done.stderr
        return checked_report(done.stdout)

    def report_from_recording(self):
        return self.report_on("run")

    def wait_for(self, name):
        wait_until((self.folder / name).exists)


def problems(report):
    return [finding for finding in report["findings"] if finding["severity"] == "problem"]


def causes(report):
    return [finding["cause"] for finding in problems(report)]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def children_of(pid):
    pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in pids}


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
