"""Diagnoses every case in tests/golden, compares with the expected reports, and scores them."""

import argparse
import difflib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from golden.store import GOLDEN, case_names, read_truth, unpack


@dataclass
class Replayed:
    name: str
    outputs: dict[str, str]  # By the name of the file that holds what is expected.

    @property
    def report(self):
        return json.loads(self.outputs["expected.json"])

    def differences(self):
        lines = []
        for file, text in self.outputs.items():
            path = GOLDEN / self.name / file
            expected = path.read_text() if path.exists() else ""
            sides = expected.splitlines(True), text.splitlines(True)
            lines += difflib.unified_diff(*sides, f"{self.name}/{file}", "now", n=1)
        return "".join(lines)

    def accept(self):
        for file, text in self.outputs.items():
            (GOLDEN / self.name / file).write_text(text)


def shortened(text):
    """The costliest operators stand for them all, which keeps the cases small."""
    report = json.loads(text)
    return (
        json.dumps(report | {"operators": report["operators"][:6]}, indent=2, ensure_ascii=False)
        + "\n"
    )


def replay(name, stoker):
    with tempfile.TemporaryDirectory() as folder:
        files = unpack(name, Path(folder))

        def report(*options):
            command = [stoker, "report", *options, *files]
            return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)

        outputs = {
            "expected.json": shortened(report("--json").stdout),
            "expected.txt": report().stdout,
        }
    return Replayed(name, outputs)


def judge(report, truth):
    """Whether the verdict and first cause are right, and whether each known line is."""
    problems = [each for each in report["findings"] if each["severity"] == "problem"]
    causes = truth["causes"]
    if not causes:
        return not problems, []
    lines = [
        any(
            each["cause"] == cause and (each["where"] or {}).get("line") == line
            for each in problems
        )
        for cause, line in causes.items()
        if line is not None
    ]
    return bool(problems) and problems[0]["cause"] in causes, lines


def forecast_error(report, truth):
    """Where the twin makes the change that the report leads with."""
    question = truth.get("gain", {}).get("question")
    fixes = report["findings"][0]["fixes"] if report["findings"] else []
    subject = {"fix": fixes and fixes[0], "all": report["all_fixes"]}.get(question)
    forecast = subject and subject["speedup"]
    if not forecast or forecast["kind"] != "forecast":
        return None
    return abs(forecast["expected"] / truth["gain"]["speedup"] - 1)


def print_scores(cases):
    rights, lines, steps, gains = {}, {}, [], []
    for case in cases:
        report, truth = case.report, read_truth(case.name)
        if "causes" in truth:
            rights[case.name], each_line = judge(report, truth)
            lines |= {f"{case.name}#{i}": right for i, right in enumerate(each_line)}
        if report["steps"] and "step_ms" in truth.get("stopwatch", {}):
            steps.append(abs(report["steps"]["mean_ms"] / truth["stopwatch"]["step_ms"] - 1))
        gains += filter(None, [forecast_error(report, truth)])
    for what, results in (("Cause", rights), ("Line", lines)):
        wrong = [name for name, right in results.items() if not right]
        print(f"{what}: {len(results) - len(wrong)} of {len(results)}.", *wrong)
    for what, errors in (("Step time", steps), ("Forecast", gains)):
        if errors:
            print(f"{what}: median error {statistics.median(errors):.1%} over {len(errors)} cases")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="beginnings of the cases' names (default: all)")
    parser.add_argument("--stoker", default=Path(sys.executable).with_name("stoker"))
    parser.add_argument("--accept", action="store_true", help="make the new output the expected")
    parser.add_argument("--scores", action="store_true", help="print no differences")
    options = parser.parse_args()

    start = time.monotonic()
    names = [name for name in case_names() if name.startswith(tuple(options.names or [""]))]
    stoker = Path(options.stoker).resolve()
    with ThreadPoolExecutor(2) as pool:
        cases = list(pool.map(lambda name: replay(name, stoker), names))
    changed = [case for case in cases if case.differences()]
    for case in changed:
        if options.accept:
            case.accept()
        elif not options.scores:
            print(case.differences())
    print_scores(cases)
    print(f"{len(changed)} of {len(cases)} cases changed; {time.monotonic() - start:.1f} s")
    return 1 if changed and not options.accept else 0


if __name__ == "__main__":
    sys.exit(main())
