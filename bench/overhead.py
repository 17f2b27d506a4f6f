"""Measures what Stoker costs a job. Contenders alternate; figures are medians with ranges."""

import argparse
import os
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# For each line that it reads, it runs a block of steps and prints their mean time.
TINY_STEPS = """
import itertools, os, sys, time, torch
from torch.utils.data import DataLoader
torch.set_num_threads(1)
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
model = torch.nn.Linear(4, 1)
if sys.argv[1] == "device":
    import simulated_device
    simulated_device.install()
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
batches = iter(DataLoader(torch.ones(100_000, 4)))
for _ in sys.stdin:
    start = time.perf_counter()
    for x in itertools.islice(batches, 200):
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()
    print((time.perf_counter() - start) / 200 * 1e6, flush=True)
"""
WARMUP_BLOCKS = 10
BLOCKS = 100
BLOCKS_PER_SPAN = 5

# It prints when its own code begins and ends, so that the noise of what lies between drops out.
SHORT_RUN = """
import time
began = time.monotonic()
import os, torch
model = torch.nn.Linear(512, 512)
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
for x in torch.utils.data.DataLoader(torch.ones(64 * 200, 512), batch_size=64):
    model(x).sum().backward()
    optimizer.step()
print(time.monotonic() - began, flush=True)
os._exit(0)
"""

EIGHT_WORKERS = """
import os, time, numpy, torch
from torch import nn
torch.set_num_threads(1)
class Items(torch.utils.data.Dataset):
    def __len__(self):
        return 10**6
    def __getitem__(self, index):
        time.sleep(0.004)
        return numpy.sort(numpy.random.rand(30_000).astype("f"))[:256]
model = nn.Sequential(*(nn.Sequential(nn.Linear(256, 256), nn.ReLU()) for _ in range(16)))
optimizer = torch.optim.Adam(model.parameters())
for step, x in enumerate(torch.utils.data.DataLoader(Items(), batch_size=16, num_workers=8)):
    model(x).sum().backward()
    optimizer.step()
    if step == 100:
        print(os.getpid(), flush=True)
"""

STAND_INS = Path(__file__).resolve().parents[1] / "tests" / "stand_ins" / "site-packages"
WINDOW_SECONDS = 8


def show(label, values, unit, goal=""):
    middle, low, high = statistics.median(values), min(values), max(values)
    print(f"{label:<44} {middle:7.2f} {unit:<3} ({low:.2f} to {high:.2f})  {goal}", flush=True)


def start_tiny_steps(prefix, place):
    return subprocess.Popen(
        [*prefix, sys.executable, "-c", TINY_STEPS, place],
        env={**os.environ, "PYTHONPATH": str(STAND_INS)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
    )


def time_block(job):
    job.stdin.write(b"\n")
    return float(job.stdout.readline())


def step_and_added_time(watched, place):
    """The two jobs take turns on one core, faster than the machine's speed changes."""
    with start_tiny_steps([], place) as alone, start_tiny_steps(watched, place) as hooked:
        pairs = [(time_block(alone), time_block(hooked)) for _ in range(WARMUP_BLOCKS + BLOCKS)]
    pairs = pairs[WARMUP_BLOCKS:]
    added = [b - a for a, b in pairs]
    # Device events come in bursts, which a median of single blocks could leave out.
    spans = [
        statistics.mean(added[i : i + BLOCKS_PER_SPAN]) for i in range(0, BLOCKS, BLOCKS_PER_SPAN)
    ]
    return statistics.median(a for a, _ in pairs), statistics.median(spans)


def hook_cost(watched, rounds):
    for place in ("cpu", "device"):
        runs = [step_and_added_time(watched, place) for _ in range(rounds)]
        show(f"a tiny step alone ({place})", [step for step, _ in runs], "us")
        show("  added by Stoker", [added for _, added in runs], "us", "goal 50")


def added_time(watched, rounds):
    def outside_the_script(command):
        start = time.monotonic()
        inside = float(subprocess.run(command, capture_output=True, check=True).stdout)
        return time.monotonic() - start - inside

    job = [sys.executable, "-c", SHORT_RUN]
    added = [outside_the_script(watched + job) - outside_the_script(job) for _ in range(rounds)]
    show("added before and after a run", added, "s", "goal 0.3")


def cpu_seconds(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def watch_recorder(watched):
    """Returns its share of a core, its peak MB and its CPU microseconds per stack."""
    command = [*watched, sys.executable, "eight_workers.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as stoker:
        stoker.stdout.readline()
        children = Path(f"/proc/{stoker.pid}/task/{stoker.pid}/children").read_text().split()
        recorder = next(c for c in children if "recorder" in Path(f"/proc/{c}/comm").read_text())
        database = sqlite3.connect(next(Path().glob(f"stoker-runs/*/*-{stoker.pid}.stoker")))
        query = (
            "SELECT name, value FROM counters UNION SELECT name, value FROM facts"
            " WHERE name = 'last_seen'"
        )
        time.sleep(2)
        before = dict(database.execute(query))
        time.sleep(WINDOW_SECONDS)
        grown = {name: value - before.get(name, 0) for name, value in database.execute(query)}
        status = Path(f"/proc/{recorder}/status").read_text()
        stoker.terminate()
    peak_mb = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    cpu_ns = grown["recorder_cpu_ns"]
    return cpu_ns / grown["last_seen"] * 100, peak_mb, cpu_ns / grown["stack_samples"] / 1000


def watch_py_spy(py_spy):
    """Returns its CPU microseconds per stack, after it has attached, and counting idle threads."""
    command = [sys.executable, "eight_workers.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        options = ["--nonblocking", "--subprocesses", "--idle", "--rate", "25", "--format", "raw"]
        pid = job.stdout.readline().strip()
        with subprocess.Popen(
            [py_spy, "record", *options, "--output", "spy.txt", "--pid", pid],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as spy:
            next(line for line in spy.stdout if b"Sampling" in line)
            attached = time.monotonic()
            time.sleep(2)
            before = cpu_seconds(spy.pid)
            time.sleep(WINDOW_SECONDS)
            used = cpu_seconds(spy.pid) - before
            share_of_samples = WINDOW_SECONDS / (time.monotonic() - attached)
            spy.send_signal(signal.SIGINT)
            spy.communicate()
        job.terminate()
    stacks = sum(int(line.split()[-1]) for line in Path("spy.txt").read_text().splitlines())
    return used * 1e6 / (stacks * share_of_samples)


def recorder_cost(watched, rounds):
    Path("eight_workers.py").write_text(EIGHT_WORKERS)
    py_spy = Path(sys.executable).with_name("py-spy")
    runs = [(*watch_recorder(watched), watch_py_spy(py_spy)) for _ in range(rounds)]
    shares, peaks, ours, theirs = zip(*runs, strict=True)
    show("recorder, with 8 workers: share of a core", shares, "%", "goal 3")
    show("  peak memory", peaks, "MB", "goal 50")
    show("  CPU per stack", ours, "us")
    show("  py-spy's CPU per stack", theirs, "us")
    show("  ratio", [a / b for a, b in zip(ours, theirs, strict=True)], "", "goal 0.25")


SURVEYED = """
import resource, sys, time, torch, torchvision
model = getattr(torchvision.models, sys.argv[1])(num_classes=10)
optimizer, ends = torch.optim.Adam(model.parameters()), []
for step in range(26):
    model(torch.ones(2, 3, 32, 32)).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    ends.append(time.monotonic())
print(ends[16] - ends[8] - (ends[25] - ends[17]), resource.getrusage(0).ru_maxrss / 1000)
"""


def survey_cost(watched, rounds):
    """The eight steps around the survey against eight later ones, and the job's peak memory."""
    for model in ("resnet18", "resnet50", "densenet121"):
        job = [sys.executable, "-c", SURVEYED, model]
        seconds, megabytes = [], []
        for _ in range(rounds):
            runs = (
                subprocess.run(each, capture_output=True).stdout for each in (job, watched + job)
            )
            (_, alone_mb), (added_s, watched_mb) = (map(float, each.split()) for each in runs)
            seconds.append(added_s)
            megabytes.append(watched_mb - alone_mb)
        print(
            f"The survey of {model} adds {min(seconds):.2f} to {max(seconds):.2f} s (goal 2),",
            end=" ",
        )
        print(f"and {min(megabytes):.0f} to {max(megabytes):.0f} MB (goal 200)")


def main():
    benchmarks = {
        "hook": hook_cost,
        "run": added_time,
        "recorder": recorder_cost,
        "survey": survey_cost,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(benchmarks)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--stoker", default=Path(sys.executable).with_name("stoker"))
    options = parser.parse_args()
    watched = [os.path.abspath(options.stoker), "run", "--"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.names or benchmarks:
            benchmarks[name](watched, options.rounds)


if __name__ == "__main__":
    main()
