"""Scores Stoker on jobs in TensorFlow, JAX, Lightning and the Hugging Face Trainer.

`# planted: CAUSE` stands above the line that Stoker should name. A script without one is healthy.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from os import environ
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
sys.path.append(str(BENCH))

from scoreboard import Outcome, describe, report_share  # noqa: E402

SCENARIOS = BENCH / "frameworks" / "scenarios"
FRAMEWORKS_PYTHON = BENCH.parent / "build" / "frameworks" / "bin" / "python"
PYTHONS = {
    "tf": FRAMEWORKS_PYTHON,
    "jax": FRAMEWORKS_PYTHON,
    "lightning": sys.executable,
    "trainer": sys.executable,
}


def framework_of(name):
    return name.partition("_")[0]


def scenario_names():
    return sorted(p.stem for p in SCENARIOS.glob("*.py") if framework_of(p.stem) in PYTHONS)


def run_scenario(stoker, name, folder, seconds=4):
    script = SCENARIOS / f"{name}.py"
    settings = {"SCENARIO_SECONDS": str(seconds), "STOPWATCH": "stopwatch.json"}
    done = subprocess.run(
        [stoker, "run", "--out", "run", "--", PYTHONS[framework_of(name)], script],
        cwd=folder,
        env={**environ, **settings, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    if done.returncode:
        raise RuntimeError(f"{name} failed:\n{done.stderr[-3000:]}")
    planted = {
        mark[1]: number + 1
        for number, line in enumerate(script.read_text().splitlines(), start=1)
        if (mark := re.search(r"# planted: (\S+)", line))
    }
    report = json.loads(Path(folder, "run", "report.json").read_text())
    return Outcome(name, planted, report, json.loads(Path(folder, "stopwatch.json").read_text()))


def is_right(outcome):
    if not outcome.planted:
        return outcome.report["verdict"] == "healthy"
    return outcome.has_right_causes() and all(map(outcome.has_right_line, outcome.planted))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of scenario names (default: all)")
    parser.add_argument("--seconds", type=float, default=4, help="of training in each run")
    parser.add_argument("--keep", help="a folder in which to keep each job's folder")
    parser.add_argument("--stoker", default=Path(sys.executable).with_name("stoker"))
    options = parser.parse_args()

    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in scenario_names():
            if any(part in name for part in options.names or [""]):
                folder = tempfile.mkdtemp(prefix=name + ".", dir=options.keep or scratch)
                outcomes.append(run_scenario(options.stoker, name, folder, options.seconds))
                print(describe(outcomes[-1], {}, None), flush=True)
    print()
    met = [
        report_share(
            f"{framework}: right verdict, cause and line",
            [is_right(o) for o in outcomes if framework_of(o.name) == framework],
            0.95,
        )
        for framework in PYTHONS
    ]
    counted = [o.report["steps"]["count"] == o.stopwatch["steps"] for o in outcomes]
    return 0 if report_share("steps counted exactly", counted, 1) and all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
