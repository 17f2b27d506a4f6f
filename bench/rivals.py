"""Runs Stoker, TraceML and py-spy on some of the scoreboard's scenarios."""

import argparse
import collections
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from scoreboard import SCENARIOS, planted_in, run_scenario

TOOLS = Path(sys.executable).parent
WITH_TRACEML = Path(__file__).resolve().with_name("with_traceml.py")
# Long enough for the steps that TraceML wants before it gives a verdict.
SECONDS = 10
NAMES = [
    "checkpoint_stall_every_step",
    "python_in_step_one_hot",
    "slow_collate_padding",
    "slow_item_median_filter",
    "too_few_workers_remote",
    "worker_restart_short_epochs",
]


def output_of(*command):
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    return done.stdout + done.stderr


def verdict_of_traceml(traceml, *arguments):
    verdict = re.search(r"Verdict: ([^|]*)", output_of(traceml, "run", *arguments))
    return verdict[1].strip() if verdict else "none"


def hottest_line_by_py_spy(script):
    """Of the script's own lines, outside imports and the model: what a reader would look for."""
    # Without --idle, py-spy leaves out every wait.
    options = ["--nonblocking", "--subprocesses", "--idle", "--format=raw", "--output=/dev/stdout"]
    stacks = output_of(TOOLS / "py-spy", "record", *options, "--", sys.executable, script)
    lines = collections.Counter()
    for row in stacks.splitlines():
        own = re.findall(rf"{script.name}:(\d+)", row)
        if own and "importlib" not in row and "step (common.py" not in row:
            lines[int(own[-1])] += int(row.split()[-1])
    return lines.most_common(1)[0][0] if lines else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traceml", type=Path, help="the command, in an environment with PyTorch")
    traceml = parser.parse_args().traceml
    os.environ["PATH"] = f"{traceml.parent}:{os.environ['PATH']}"
    os.environ["SCENARIO_SECONDS"] = str(SECONDS)
    for name in NAMES:
        script = SCENARIOS / f"{name}.py"
        outcome = run_scenario(TOOLS / "stoker", name, seconds=SECONDS)
        ours = outcome.has_right_causes() and all(outcome.lines())
        theirs = hottest_line_by_py_spy(script)
        print(name)
        print(f"  Stoker has the cause and line: {ours}")
        planted = list(planted_in(SCENARIOS / f"{name}.py").values())
        print(f"  py-spy's line: {theirs}; planted: {planted}")
        print(f"  TraceML, unedited: {verdict_of_traceml(traceml, script)}")
        edited = verdict_of_traceml(traceml, WITH_TRACEML, "--args", script)
        print(f"  TraceML, with its edits: {edited}", flush=True)


if __name__ == "__main__":
    main()
