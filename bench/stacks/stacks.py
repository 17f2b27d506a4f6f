"""Runs Stoker on training stacks from PyPI, beside a stopwatch and py-spy, and applies its fix.

The fix is the first that Stoker can apply itself; else it is the first of all, which the job's
`--fixed` form applies.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

HERE = Path(__file__).resolve().parent
TOOLS = Path(sys.executable).parent
FRAMEWORKS_PYTHON = HERE.parents[1] / "build" / "frameworks" / "bin" / "python"


def step_ms(command, folder, seconds):
    settings = {"SCENARIO_SECONDS": str(seconds), "STOPWATCH": "stopwatch.json"}
    done = subprocess.run(command, cwd=folder, env={**os.environ, **settings}, capture_output=True)
    timed = Path(folder, "stopwatch.json")
    if not timed.exists():
        sys.exit(done.stderr.decode()[-3000:])
    result = json.loads(timed.read_text())["step_ms"]
    timed.unlink()
    return result


def share_in_profile(path, marks):
    """Of the main thread's last 3.5 seconds of training, the samples under any of `marks`."""
    profile = json.loads(path.read_text())
    frames = profile["shared"]["frames"]
    names = [f"{each['file']}:{each['name'].rpartition('.')[2]}" for each in frames]
    samples = max((each["samples"] for each in profile["profiles"]), key=len)
    stacks = [" ".join(names[frame] for frame in sample) for sample in samples]
    end = max(index for index, stack in enumerate(stacks) if re.search("backward|gradient", stack))
    return mean(any(mark in stack for mark in marks) for stack in stacks[end - 350 : end])


def share_by_py_spy(job, folder, marks):
    options = ["--nonblocking", "--idle", "--format=speedscope", "--output=spy.json"]
    step_ms([TOOLS / "py-spy", "record", *options, "--", *job], folder, 4)
    return share_in_profile(Path(folder, "spy.json"), marks)


# Where py-spy's stacks show the same time.
MARKS = {
    "data_wait": ["dataloader.py:__next__"],
    "loader_start": ["dataloader.py:__iter__", "dataloader.py:_shutdown_workers"],
    "checkpoint": [":_save_checkpoint"],
}


def examine(script, folder, options):
    job = [FRAMEWORKS_PYTHON if "keras" in script.name else options.python, script]
    own_ms = step_ms([TOOLS / "stoker", "run", "--out", "run", "--", *job], folder, 5)
    subprocess.run([TOOLS / "stoker", "report", "run"], cwd=folder)
    report = json.loads(Path(folder, "run", "report.json").read_text())
    mean_ms = report["steps"]["mean_ms"]
    print(f"  step time: {mean_ms / own_ms - 1:+.1%} from the stopwatch's {own_ms:.1f} ms")
    if not options.rounds:
        return
    if bucket := max(MARKS.keys() & report["ledger_ms"], key=report["ledger_ms"].get, default=None):
        theirs = share_by_py_spy(job, folder, MARKS[bucket])
        print(f"  {bucket}: {report['ledger_ms'][bucket] / mean_ms:.0%}; py-spy {theirs:.0%}")
    if report["verdict"] == "slow":
        try_fix(job, folder, report["findings"][0]["fixes"], options.rounds)


def try_fix(job, folder, fixes, rounds):
    fix = next((each for each in fixes if each.get("set")), fixes[0])
    if fix.get("set"):
        settings = [f"--set={key}={json.dumps(value)}" for key, value in fix["set"].items()]
        before, after = ([TOOLS / "stoker", "run", *each, "--", *job] for each in ([], settings))
    elif "FIXED" in job[1].read_text():
        before, after = job, [*job, "--fixed"]
    else:
        return
    gains = [step_ms(before, folder, 3) / step_ms(after, folder, 3) for _ in range(rounds)]
    print(f"  {fix.get('set') or fix['summary']}: {fix['speedup']}")
    print(f"  it gains {median(gains):.2f}x ({min(gains):.2f} to {max(gains):.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of the jobs' names (default: all)")
    parser.add_argument("--python", default=sys.executable, help="one with requirements.txt")
    parser.add_argument("--rounds", type=int, default=3, help="of timing the fix")
    parser.add_argument("--keep", help="a folder in which to keep each job's folder")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        for script in sorted(HERE.glob("*_*.py")):
            if any(part in script.name for part in options.names or [""]):
                print(f"\n== {script.stem}")
                folder = tempfile.mkdtemp(prefix=f"{script.stem}.", dir=options.keep or scratch)
                examine(script, folder, options)


if __name__ == "__main__":
    main()
