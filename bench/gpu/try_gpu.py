"""Tries Stoker on this machine's GPU: each job alone, watched, and with its planted cause fixed."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from golden.replay import judge
from golden.store import PROJECT, store_recording
from scoreboard import planted_in

NOT_JOBS = {"parts", "stopwatch"}
LIMIT_S = 570
RIGHT_SHARE, OVERHEAD = 0.9, 0.01
COLUMNS = "{:<24} {:<22} {:<6} {:>15} {:>15} {:>13} {:>9}"


class JobFailed(Exception):
    pass


@dataclass
class Outcome:
    name: str
    causes: dict
    report: dict
    alone: dict  # Each is what the job's stopwatch wrote.
    watched: dict
    fixed: dict | None

    @property
    def first(self):
        problems = [each for each in self.report["findings"] if each["severity"] == "problem"]
        return problems[0] if problems else None

    @property
    def gain(self):
        return self.fixed and self.alone["step_ms"] / self.fixed["step_ms"]

    @property
    def overhead(self):
        return self.watched["step_ms"] / self.alone["step_ms"] - 1

    @property
    def truth(self):
        truth = {"script": f"{self.name}.py", "causes": self.causes, "stopwatch": self.watched}
        gain = self.gain and {"question": "fix", "speedup": round(self.gain, 2)}
        return truth | ({"gain": gain} if gain else {})

    @property
    def is_right(self):
        return judge(self.report, self.truth)[0] and self.report["verdict"] != "unknown"

    def row(self):
        step_ms = (self.report["steps"] or {}).get("mean_ms")
        exposed = self.report["exposed_ms"]
        device_ms = exposed and step_ms - sum(exposed.values())
        speedup = self.first and self.first["fixes"] and self.first["fixes"][0]["speedup"]
        lines = judge(self.report, self.truth)[1]
        said = self.first["cause"] if self.first else self.report["verdict"]
        return COLUMNS.format(
            self.name,
            said + ("" if self.is_right else " WRONG"),
            ("right" if all(lines) else "WRONG") if lines else "-",
            pair(step_ms, self.watched["step_ms"]),
            pair(device_ms, self.alone["device_ms"]),
            pair(speedup and speedup["expected"], self.gain),
            f"{self.overhead:+.1%}",
        )


def pair(*numbers):
    return " / ".join(f"{each:.1f}" if each else "-" for each in numbers)


def timed(command, folder, deadline, **variables):
    """A job that outlasts the deadline is stopped by `timeout`, with all that it has started."""
    result = Path(folder, "stopwatch.json")
    result.unlink(missing_ok=True)
    limited = ["timeout", "--kill-after=5", f"{max(deadline - time.monotonic(), 0.01)}", *command]
    environment = {**os.environ, "STOPWATCH": str(result), **variables}
    done = subprocess.run(limited, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode or not result.exists():
        out_of_time = time.monotonic() > deadline
        raise JobFailed("out of time" if out_of_time else done.stderr.strip()[-600:])
    return json.loads(result.read_text())


def try_job(script, stoker, out, deadline):
    causes, job = planted_in(script), [sys.executable, script]
    with tempfile.TemporaryDirectory() as folder:
        alone = timed(job, folder, deadline, PROFILE_KERNELS="1")
        watched = timed([stoker, "run", "--out", "run", "--", *job], folder, deadline)
        fixed = timed([*job, "--fixed"], folder, deadline) if causes else None
        report = json.loads(Path(folder, "run", "report.json").read_text())
        outcome = Outcome(script.stem, causes, report, alone, watched, fixed)
        store_recording(f"gpu_{script.stem}", Path(folder, "run"), outcome.truth, out)
    return outcome


def meets_goals(outcomes, failures):
    """Prints the scores. Each job's pair of runs is one reading of the overhead."""
    planted = [each for each in outcomes if each.causes]
    right = sum(each.is_right for each in planted)
    alarms = [each.name for each in outcomes if not each.causes and each.first]
    overheads = [each.overhead for each in outcomes]
    overhead = statistics.median(overheads)
    print(f"\nRight cause: {right} of {len(planted)} (goal {RIGHT_SHARE:.0%})")
    print(f"False alarms: {', '.join(alarms) or 'none'}")
    span = f"{min(overheads):+.1%} to {max(overheads):+.1%}"
    print(f"Overhead: {overhead:+.1%} ({span}; goal {OVERHEAD:.0%})")
    is_accurate = right >= RIGHT_SHARE * len(planted) and not alarms
    return is_accurate and overhead <= OVERHEAD and not failures


def gpu_name(stoker):
    done = subprocess.run([stoker, "check", "--json"], capture_output=True, text=True, check=True)
    checks = [each for each in json.loads(done.stdout)["checks"] if each["topic"] == "gpu"]
    return next((each["text"] for each in checks if each["text"][0].isdigit()), None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="beginnings of the jobs' names (default: all)")
    parser.add_argument("--stoker", default=Path(sys.executable).with_name("stoker"))
    parser.add_argument("--jobs", type=Path, default=Path(__file__).with_name("jobs"))
    parser.add_argument("--out", type=Path, default=PROJECT / "build" / "gpu-recordings")
    options = parser.parse_args()
    deadline = time.monotonic() + LIMIT_S

    if not (gpu := gpu_name(options.stoker)):
        print("No NVIDIA GPU was found, so nothing was tested. `stoker check` says why.")
        return 1
    print(gpu, "\nEach pair is Stoker's figure, then the true one.\n")
    print(COLUMNS.format("job", "said", "line", "step ms", "device ms", "gain", "overhead"))
    outcomes, failures = [], 0
    for script in sorted(options.jobs.resolve().glob("*.py")):
        if script.stem in NOT_JOBS or not script.stem.startswith(tuple(options.names or [""])):
            continue
        try:
            outcomes.append(try_job(script, options.stoker, options.out, deadline))
            print(outcomes[-1].row(), flush=True)
        except JobFailed as error:
            failures += 1
            print(f"{script.stem:<24} did not run: {error}", flush=True)
    passed = bool(outcomes) and meets_goals(outcomes, failures)
    print(f"The folders in {options.out} can be copied into tests/golden.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
