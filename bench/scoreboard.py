"""Runs the scenarios under Stoker, and scores its causes, lines, costs and false alarms."""

import argparse
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from cgroups import CannotStage
from staging import STAGES

SCENARIOS = Path(__file__).resolve().parent / "scenarios"
STAND_INS = SCENARIOS.parents[1] / "tests" / "stand_ins" / "site-packages"
ATTACH_SECONDS = "5"
NOT_SCENARIOS = {"common", "on_device", "on_named_gpu"}


@dataclass
class Outcome:
    name: str
    planted: dict  # Each cause, and its line.
    report: dict
    stopwatch: dict

    @property
    def problems(self):
        return [f for f in self.report["findings"] if f["severity"] == "problem"]

    def finding(self, cause):
        return next((f for f in self.problems if f["cause"] == cause), None)

    def has_right_causes(self):
        """The first finding is a planted cause, and every planted cause is a problem."""
        first = self.problems[0]["cause"] if self.problems else None
        return first in self.planted and all(map(self.finding, self.planted))

    def is_confidently_wrong(self):
        if self.problems:
            return self.problems[0]["cause"] not in self.planted
        return bool(self.planted) and self.report["verdict"] == "healthy"

    def lines(self):
        return [self.has_right_line(cause) for cause, line in self.planted.items() if line]

    def has_right_line(self, cause):
        where = (self.finding(cause) or {}).get("where") or {}
        return (Path(where.get("file", "")).stem, where.get("line")) == (
            self.name,
            self.planted[cause],
        )

    def step_error(self):
        return self.report["steps"]["mean_ms"] / self.stopwatch["step_ms"] - 1

    def unexplained_share(self):
        return self.report["ledger_ms"]["unexplained"] / self.report["steps"]["mean_ms"]


def scenario_names():
    return sorted(p.stem for p in SCENARIOS.glob("*.py") if p.stem not in NOT_SCENARIOS)


def planted_in(script):
    lines = script.read_text().splitlines()
    pattern = re.compile(r"# planted( without a line)?: (\S+)")
    marks = ((pattern.search(line), number) for number, line in enumerate(lines, start=1))
    return {mark[2]: None if mark[1] else number + 1 for mark, number in marks if mark}


def stage_of(name):
    named = re.search(r"# staged: (\w+)", (SCENARIOS / f"{name}.py").read_text())
    return named[1] if named else "gpu" if name.startswith("device_") else "nothing"


def under_run(stoker, prefix, script, folder, environment):
    options = ["--out", "run", "--hang-after", "6", "--stop-after", "300"]
    command = [*prefix, stoker, "run", *options, "--", *script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=300)
    return done.returncode, done.stderr.decode()


def under_attach(stoker, prefix, script, folder, environment):
    options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = {**environment, "SCENARIO_SECONDS": "600"}
    with subprocess.Popen(
        [*prefix, *script], env=environment, start_new_session=True, **options
    ) as job:
        while job.poll() is None and not Path(folder, "warm").exists():
            time.sleep(0.05)
        attach = [stoker, "attach", "--out", "run", "--seconds", ATTACH_SECONDS, str(job.pid)]
        subprocess.run(attach, env=environment, check=True, **options)
        os.killpg(job.pid, signal.SIGKILL)
    return 0, ""


def run_scenario(stoker, name, fixed=False, seconds=4, keep=None, watch=under_run):
    is_staged = not fixed or stage_of(name) == "gpu"
    with (
        tempfile.TemporaryDirectory() as folder,
        STAGES[stage_of(name) if is_staged else "nothing"](folder) as (prefix, variables),
    ):
        environment = {
            **os.environ,
            **variables,
            "PYTHONPATH": str(STAND_INS),
            "SCENARIO_SECONDS": str(seconds),
            "STOPWATCH": "stopwatch.json",
        }
        script = [sys.executable, SCENARIOS / f"{name}.py", *(["--fixed"] if fixed else [])]
        status, errors = watch(stoker, prefix, script, folder, environment)
        if status and not name.startswith("fault_"):
            raise RuntimeError(f"{name} failed:\n{errors[-3000:]}")
        if keep:
            kept = tempfile.mkdtemp(prefix=name + ".", dir=keep)
            shutil.copytree(Path(folder, "run"), kept, dirs_exist_ok=True)
        report = json.loads(Path(folder, "run/report.json").read_text())
        timed = Path(folder, "stopwatch.json")
        is_timed = timed.exists() and not name.startswith("fault_")
        stopwatch = json.loads(timed.read_text()) if is_timed else {}
    return Outcome(name, {} if fixed else planted_in(script[1]), report, stopwatch)


def switched_cost_ms(outcome, seconds):
    """From a run that turns the fault on and off, so that both feel the same noise."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "SCENARIO_SECONDS": str(seconds), "STOPWATCH": "times.json"}
        script = [sys.executable, SCENARIOS / f"{outcome.name}.py", "--switching"]
        subprocess.run(script, cwd=folder, env=environment, check=True)
        share = json.loads(Path(folder, "times.json").read_text())["fault_share"]
    return share * outcome.stopwatch["step_ms"]


def cost_errors(outcome, twin):
    errors = {}
    for cause in outcome.planted:
        truth = outcome.stopwatch.get("cost_ms", {}).get(cause)
        if truth is None and twin:
            truth = outcome.stopwatch["step_ms"] - twin.stopwatch["step_ms"]
        if truth and outcome.finding(cause):
            errors[cause] = outcome.finding(cause)["cost_ms"] / truth - 1
    return errors


def describe(outcome, errors, twin):
    if outcome.planted:
        right = outcome.has_right_causes() and all(outcome.lines())
    else:
        right = outcome.report["verdict"] == "healthy"
    parts = [f"{'ok  ' if right else 'MISS'} {outcome.name:<32} {outcome.report['verdict']:<8}"]
    step_ms = (outcome.report["steps"] or {}).get("mean_ms")
    if step_ms:
        error = f" ({outcome.step_error():+5.1%})" if outcome.stopwatch else ""
        parts += [f"{step_ms:6.1f} ms{error}", f"unexplained {outcome.unexplained_share():4.1%}"]
    for finding in outcome.problems:
        cause, line = finding["cause"], (finding["where"] or {}).get("line")
        share = f" {finding['cost_ms'] / step_ms:.0%}" if finding["cost_ms"] else ""
        error = f" ({errors[cause]:+.0%})" if cause in errors else ""
        parts.append(f"{cause}:{line}{share}{error}")
    if twin:
        left = "".join(f" {finding['cause']}" for finding in twin.problems)
        parts.append(f"| twin {twin.stopwatch['step_ms']:.1f} ms {twin.report['verdict']}{left}")
    return "  ".join(parts)


def report_share(label, results, goal):
    if not results:
        return True
    met = sum(results) >= goal * len(results)
    shortfall = "" if met else "  SHORT"
    print(f"{label:<40} {sum(results):>3} of {len(results):<4} goal {goal:.0%}{shortfall}")
    return met


def summarise(outcomes, errors):
    slow = [outcome for outcome in outcomes if outcome.planted]
    healthy = [outcome for outcome in outcomes if not outcome.planted]
    outcomes = [outcome for outcome in outcomes if outcome.stopwatch]
    step_errors = [outcome.step_error() for outcome in outcomes]
    counted = [o.report["steps"]["count"] == o.stopwatch["steps"] for o in outcomes]
    met = [
        report_share("right cause", [o.has_right_causes() for o in slow], 0.95),
        report_share("right line", [right for o in slow for right in o.lines()], 0.90),
        report_share(
            "healthy called healthy", [o.report["verdict"] == "healthy" for o in healthy], 0.95
        ),
        report_share("healthy never flagged", [not o.problems for o in healthy], 1),
        report_share("steps counted exactly", counted, 1),
        report_share("step time within 3%", [abs(error) <= 0.03 for error in step_errors], 1),
        report_share("cost within 15%", [abs(error) <= 0.15 for error in errors], 1),
        report_share("unexplained under 5%", [o.unexplained_share() < 0.05 for o in outcomes], 1),
    ]
    for label, values in (("step time", step_errors), ("cost", errors)):
        if values:
            typical = statistics.median(map(abs, values))
            spread = f"from {min(values):+.1%} to {max(values):+.1%}"
            print(f"error in {label}: median {typical:.1%}, {spread}")
    return all(met)


def summarise_attach(outcomes):
    slow = [outcome for outcome in outcomes if outcome.planted]
    right = [bool(o.problems) and not o.is_confidently_wrong() for o in slow]
    never_wrong = [not outcome.is_confidently_wrong() for outcome in outcomes]
    return report_share("right cause", right, 0.8) & report_share("not wrong", never_wrong, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of scenario names (default: all)")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=4, help="of training in each run")
    parser.add_argument("--twins", action="store_true", help="run every fixed twin too")
    parser.add_argument("--attach", action="store_true", help="score `stoker attach` instead")
    parser.add_argument("--keep", help="a folder in which to keep the recordings")
    parser.add_argument("--stoker", default=Path(sys.executable).with_name("stoker"))
    options = parser.parse_args()
    names = [n for n in scenario_names() if any(part in n for part in options.names or [""])]

    watch = under_attach if options.attach else under_run
    if options.attach:
        names = [name for name in names if not name.startswith("fault_")]

    outcomes, all_errors = [], []
    for name in names * options.rounds:
        try:
            outcome = run_scenario(
                options.stoker, name, False, options.seconds, options.keep, watch
            )
        except CannotStage as reason:
            print(f"skip {name}: {reason}")
            continue
        twin = None
        is_timed = outcome.planted and outcome.stopwatch
        if is_timed and outcome.stopwatch["can_switch"]:
            cost_ms = switched_cost_ms(outcome, options.seconds)
            outcome.stopwatch["cost_ms"] = dict.fromkeys(outcome.planted, cost_ms)
        if is_timed and (options.twins or not outcome.stopwatch["cost_ms"]):
            twin = run_scenario(options.stoker, name, True, options.seconds)
        errors = cost_errors(outcome, twin)
        print(describe(outcome, errors, twin), flush=True)
        outcomes.append(outcome)
        all_errors += errors.values()
    print()
    met = summarise_attach(outcomes) if options.attach else summarise(outcomes, all_errors)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
