"""Scores forecasts against fixes that are really applied, and timed in alternation.

Recordings and timings are kept in FOLDER. A later call measures only what is missing, and scores
the kept recordings with the Stoker of the day.
"""

import argparse
import json
import math
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median, stdev

from pairs import HELD_OUT, PAIRS
from staging import STOKER, folder_of, record, step_ms

GAIN = 1.3
NO_GAIN = 1.1


@dataclass
class Score:
    name: str
    ratios: list
    speedup: dict | None
    subtracted: float | None  # "Step minus wait", for fixes of the input.
    is_held_out: bool

    @property
    def truth(self):
        return median(self.ratios)

    @property
    def is_forecast(self):
        return bool(self.speedup) and self.speedup["kind"] == "forecast"

    @property
    def error(self):
        return abs(self.speedup["expected"] / self.truth - 1) if self.is_forecast else math.inf

    @property
    def holds(self):
        return self.is_forecast and self.speedup["low"] <= self.truth <= self.speedup["high"]

    @property
    def width(self):
        if not self.is_forecast:
            return math.inf
        return (self.speedup["high"] - self.speedup["low"]) / 2 / self.speedup["expected"]

    @property
    def noise(self):
        return stdev(map(math.log, self.ratios)) / math.sqrt(len(self.ratios))


def measure(job, folder, rounds):
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "run" / "report.json").exists():
        record(job, folder / "run", seconds=6)
    path = folder / "timings.json"
    timings = json.loads(path.read_text()) if path.exists() else []
    fixes = ["", *(fix for fix, _ in PAIRS[job])]
    while len(timings) < rounds:
        order = fixes[:: -1 if len(timings) % 2 else 1]
        timings.append({fix: step_ms(f"{job} {fix}", seconds=0.8) for fix in order})
        path.write_text(json.dumps(timings))


def score(job, fix, question, folder):
    what_if = ["--what-if", question] if "=" in question else []
    command = [STOKER, "report", "--json", *what_if, folder / "run"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    fixes = [each for finding in report["findings"] for each in finding["fixes"]]
    answers = {"fix": fixes[0] if fixes else None, "all": report["all_fixes"]}
    answer = report["what_if"] if what_if else answers[question]
    step = report["steps"]["mean_ms"]
    wait = sum(report["ledger_ms"].get(bucket, 0) for bucket in ("data_wait", "loader_start"))
    timings = json.loads((folder / "timings.json").read_text())
    return Score(
        f"{job} + {fix}",
        [each[""] / each[fix] for each in timings],
        answer and answer["speedup"],
        step / (step - wait) if what_if or wait > step / 10 else None,
        job in HELD_OUT,
    )


def describe(each):
    said = each.speedup or {"kind": "nothing"}
    text = "{expected:5.2f} ({low:.2f} to {high:.2f})" if each.is_forecast else "{kind}"
    mark = "" if each.holds else "  outside"
    return f"{each.name:<58} {each.truth:5.2f} ±{each.noise:3.0%}  {text.format(**said)}{mark}"


def summarise(scores):
    gains = [each for each in scores if each.truth >= GAIN]
    idle = [each for each in scores if each.truth < NO_GAIN]
    error, width = median(s.error for s in gains), median(s.width for s in gains)
    held = sum(each.holds for each in gains)
    modest = sum(each.is_forecast and each.speedup["expected"] < 1.15 for each in idle)
    of_input = [each for each in gains if each.subtracted]
    subtracted = [abs(each.subtracted / each.truth - 1) for each in of_input]
    bias = geometric_mean(s.speedup["expected"] / s.truth for s in gains if s.is_forecast) - 1
    print(f"\n{len(gains)} pairs gain {GAIN}x or more")
    print(f"error: median {error:.1%}, worst {max(s.error for s in gains):.0%}, bias {bias:+.1%}")
    print(f"the range holds the truth in {held}, with a median width of ±{width:.0%}")
    fresh = [each for each in gains if each.is_held_out]
    print(
        f"on the {len(fresh)} held out: error {median(s.error for s in fresh):.1%}, "
        f"and the range holds in {sum(s.holds for s in fresh)}"
    )
    print(f"timing noise (standard error of a truth): median {median(s.noise for s in gains):.1%}")
    print(
        f"on the {len(of_input)} input fixes: forecast {median(s.error for s in of_input):.1%}, "
        f"step minus wait {median(subtracted):.1%} (worst {max(subtracted):.0%})"
    )
    print(f"{len(idle)} pairs gain under {NO_GAIN}x, and {modest} are forecast under 1.15x")
    enough = len(gains) >= 20 and modest == len(idle) >= 10
    return enough and error <= 0.1 and held >= 0.8 * len(gains) and width <= 0.25


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=8, help="of alternation")
    parser.add_argument("--for-seconds", type=float, default=math.inf, help="then stop measuring")
    options = parser.parse_args()
    deadline = time.monotonic() + options.for_seconds
    folders = {job: folder_of(options.folder.resolve(), job) for job in PAIRS}
    for job, folder in folders.items():
        if time.monotonic() > deadline:
            sys.exit("out of time; call again to go on")
        measure(job, folder, options.rounds)
    scores = [score(job, *pair, folders[job]) for job in PAIRS for pair in PAIRS[job]]
    print(*map(describe, scores), sep="\n")
    return 0 if summarise(scores) else 1


if __name__ == "__main__":
    sys.exit(main())
