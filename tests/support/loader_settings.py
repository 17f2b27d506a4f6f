"""Runs the jobs in tests/safety/loader_jobs, and tells what became of each setting."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from support.jobs import JOB_PYTHON, Workspace

JOBS = Path(__file__).resolve().parents[1] / "safety" / "loader_jobs"


@dataclass
class Attempt:
    expected: list  # What the unchanged job saw.
    seen: list
    refusals: str


def attempt_all(folder, script, names):
    options = []
    for number, line in enumerate((JOBS / "harness.py").read_text().splitlines(), start=1):
        for setting in re.findall(r"\w+=\w+", line.partition("  # set: ")[2]):
            options += ["--set", f"loader.harness.py:{number}.{setting}"]
    command = [JOB_PYTHON, "-B", str(JOBS / script), *map(str, names)]
    done = Workspace(folder).run(command, *options, env={"HF_HUB_OFFLINE": "1"})
    assert done.returncode == 0, done.stderr
    attempts = {}
    said = re.split(r"^trying .*\n", done.stderr, flags=re.M)[1:]
    for line, text in zip(done.stdout.splitlines(), said, strict=True):
        result = json.loads(line)
        refusals = "\n".join(re.findall(r"^stoker: refused (.*)", text, flags=re.M))
        attempts[result["name"]] = Attempt(result["expected"], result["seen"], refusals)
    return attempts
