"""Measures Stoker on jobs that are long, or have many processes."""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
sys.path.append(str(BENCH))
from traces import measure  # noqa: E402

STOKER = Path(sys.executable).with_name("stoker")

RESTARTING = """
import sys, time, torch
torch.set_num_threads(1)
model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
loader = torch.utils.data.DataLoader(torch.ones(80, 8), batch_size=8, num_workers=2)
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    for x in loader:
        time.sleep(0.1)
        model(x).sum().backward()
        optimizer.step()
"""

CROWD = """
import os, sys, time, torch
torch.set_num_threads(1)
class Remote(torch.utils.data.Dataset):
    def __len__(self):
        return 10**6
    def __getitem__(self, index):
        time.sleep(3)
        return torch.ones(8)
model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
end = time.monotonic() + float(sys.argv[1])
for x in torch.utils.data.DataLoader(Remote(), num_workers=255):
    model(x).sum().backward()
    optimizer.step()
    if time.monotonic() > end:
        break
"""


def watch_recorder(job, seconds, readings):
    """Runs the job, and gives its recorder's resident MB and share of a core at even times."""
    command = [STOKER, "run", "--out", "run", "--", sys.executable, "-c", job, str(seconds + 5)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as stoker:
        time.sleep(1)
        children = Path(f"/proc/{stoker.pid}/task/{stoker.pid}/children").read_text().split()
        folders = [Path("/proc", child) for child in children]
        recorder = next(each for each in folders if "recorder" in (each / "comm").read_text())
        cpu_before = 0
        for reading in range(1, readings + 1):
            time.sleep(seconds / readings)
            kilobytes = int(re.search(r"VmRSS:\s*(\d+)", (recorder / "status").read_text())[1])
            cpu = int((recorder / "schedstat").read_text().split()[0]) / 1e9
            share, cpu_before = (cpu - cpu_before) / seconds * readings, cpu
            print(f"{reading * seconds / readings:6.0f} s  {kilobytes / 1e3:5.1f} MB  {share:.1%}")
    with sqlite3.connect(next(Path("run").glob("*.stoker"))) as database:
        print(*database.execute("SELECT max(id) + 1 FROM processes").fetchone(), "processes")
    print(*json.loads(Path("run/report.json").read_text())["warnings"], sep="\n")


def week(options):
    writer = BENCH.parent / "build" / "dev" / "write_week"
    for name, days in (("day.stoker", "1"), ("week.stoker", "7")):
        print(name, end=": ", flush=True)
        subprocess.run([writer, name, str(options.ranks), options.fault, days], check=True)
    runs = sorted(measure([STOKER, "report", "week.stoker"]) for _ in range(3))
    print(runs[0][2].decode())
    print(f"the file has {os.path.getsize('week.stoker') / 1e6:.0f} MB (goal 1,000)")
    print(f"a report takes {runs[0][0]:.1f} to {runs[-1][0]:.1f} s (goal 5), {runs[0][1]:.0f} MB")


def main():
    benchmarks = {
        "week": week,
        "restarts": lambda _: watch_recorder(RESTARTING, 1200, 10),
        "crowd": lambda _: watch_recorder(CROWD, 60, 6),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=benchmarks)
    parser.add_argument("--ranks", type=int, default=8, help="in the week's recording")
    parser.add_argument("--fault", choices=["growth", "stall"], default="growth", help="in that")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        benchmarks[options.name](options)


if __name__ == "__main__":
    main()
