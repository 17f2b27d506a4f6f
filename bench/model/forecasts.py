"""Sets the forecasts for changes to the model beside their real gains, from the stored cases.

In bench/golden, `record.py model_` records them anew, and `gains.py model_` times the fixes.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from golden.store import read_truth, unpack
from tuning import pairs

STOKER = Path(sys.executable).with_name("stoker")


def forecast(name, question):
    """Of the fix that the twin makes, whichever finding has it."""
    with tempfile.TemporaryDirectory() as folder:
        asks = [] if question == "fix" else ["--what-if", question]
        command = [STOKER, "report", "--json", *asks, *unpack(name, Path(folder))]
        report = json.loads(subprocess.check_output(command, cwd=folder))
    if asks:
        return report["what_if"]["speedup"]
    causes = read_truth(name)["causes"]
    fixes = [each["fixes"][0] for each in report["findings"] if each["cause"] in causes]
    return fixes[0]["speedup"] if fixes else None


def score(title, cases):
    errors, within = [], 0
    for name in cases:
        gain = read_truth(name)["gain"]
        # To say nothing is to forecast no gain.
        said = forecast(name, gain["question"]) or {"expected": 1, "low": 1, "high": 1}
        expected, real = said["expected"] or said["high"], gain["speedup"]
        errors.append(abs(expected / real - 1))
        within += said["low"] <= real <= said["high"]
        print(f"{name:<32} {expected:5.2f} ({said['low']:.2f} to {said['high']:.2f}), real {real}")
    error = statistics.median(errors)
    print(f"{title}: median error {error:.1%}; {within} of {len(errors)} in range\n")
    return errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", action="store_true", help="also the half kept from fitting")
    errors = score("Familiar", pairs.FAMILIAR_IN_MODEL)
    if parser.parse_args().held_out:
        errors += score("Held out", pairs.HELD_OUT_IN_MODEL)
        print(f"All: median error {statistics.median(errors):.1%} over {len(errors)}")


if __name__ == "__main__":
    main()
