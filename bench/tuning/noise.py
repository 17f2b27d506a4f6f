"""Counts how often `stoker compare --run` sees a difference that is not there, and one that is.

Each try is added to FILE, so that a later call goes on where this one stopped.
"""

import argparse
import json
import math
import shlex
import subprocess
import sys
import time
from pathlib import Path

from staging import STOKER

# Its steps are CPU work, so they feel the machine's noise, and their length is set exactly.
JOB = """
import sys, torch
torch.set_num_threads(1)
weight, x = torch.ones(256, 256, requires_grad=True), torch.ones(256, 256)
while True:
    sum((x @ weight).sum() for _ in range(int(sys.argv[1]))).backward()
"""
WORK = {"same": 10, "changed": 13}


def one_try(kind, seconds, python):
    jobs = [shlex.join([python, "-c", JOB, str(WORK[each])]) for each in ("same", kind)]
    command = [STOKER, "compare", "--json", "--run", "--trial-seconds", str(seconds), *jobs]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return {"kind": kind, **{key: result[key] for key in ("verdict", "pairs", "speedup")}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--tries", type=int, default=20, help="of each kind")
    parser.add_argument("--trial-seconds", type=float, default=1)
    parser.add_argument("--python", default=sys.executable, help="one with PyTorch, for the job")
    parser.add_argument("--for-seconds", type=float, default=math.inf, help="then start no more")
    options = parser.parse_args()
    deadline = time.monotonic() + options.for_seconds
    tries = json.loads(options.file.read_text()) if options.file.exists() else []
    while len(tries) < 2 * options.tries and time.monotonic() < deadline:
        tries.append(one_try(list(WORK)[len(tries) % 2], options.trial_seconds, options.python))
        options.file.write_text(json.dumps(tries))
        print(tries[-1], flush=True)
    alarms = [each["verdict"] != "noise" for each in tries if each["kind"] == "same"]
    found = [each["verdict"] == "slower" for each in tries if each["kind"] == "changed"]
    print(f"a job differs from itself in {sum(alarms)} of {len(alarms)} tries")
    print(f"30% more work is found in {sum(found)} of {len(found)}")
    return 0 if sum(alarms) <= 0.05 * len(alarms) and sum(found) >= 0.9 * len(found) else 1


if __name__ == "__main__":
    sys.exit(main())
