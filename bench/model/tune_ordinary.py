"""Tunes ordinary jobs, and then times each as it is, as tuned, and under torch.compile alone.

It needs requirements-slow.txt and the Hugging Face Hub.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

JOBS = Path(__file__).resolve().with_name("ordinary")


def samples_per_s(stoker, job, settings, folder):
    """None if it failed, or a setting was refused."""
    chosen = ",".join(
        f"{key}={json.dumps(value).strip(chr(34))}" for key, value in settings.items()
    )
    with tempfile.TemporaryDirectory() as out:
        command = [
            stoker,
            "run",
            "--out",
            out,
            "--stop-after",
            "3",
            *(["--set", chosen] if chosen else []),
        ]
        environment = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": f"{folder}/inductor"}
        subprocess.run([*command, "--", *job], cwd=folder, env=environment, capture_output=True)
        report = json.loads(Path(out, "report.json").read_text())
    is_sound = report["steps"] and all(each["applied"] for each in report["settings"])
    return report["steps"]["samples_per_s"] if is_sound else None


def gains_of(stoker, script, folder, options):
    job = [sys.executable, script]
    # This first run also fetches and makes the data, which a trial could not keep.
    samples_per_s(stoker, job, {}, folder)
    command = [stoker, "tune", "--json", "--budget", options.budget, "--out", f"{script.stem}.toml"]
    tuning = json.loads(
        subprocess.run([*command, "--", *job], cwd=folder, capture_output=True, check=True).stdout
    )
    contenders = [{}, tuning["settings"], {"model.compile": True}]
    rounds = [
        [samples_per_s(stoker, job, each, folder) for each in contenders]
        for _ in range(options.rounds)
    ]
    gains = [[(each[side] or each[0]) / each[0] for each in rounds] for side in (1, 2)]
    if not tuning["settings"]:
        print(f"{script.stem} against itself: {gains[0]}")
        gains[0] = [1.0]
    tuned, compiled = (
        f"{statistics.geometric_mean(each):.2f}x ({min(each):.2f} to {max(each):.2f})"
        for each in gains
    )
    print(f"{script.stem}: tuned {tuned}, compiled {compiled if rounds[0][2] else 'refused'}")
    print(f"  {tuning['settings'] or tuning['reason']}")
    print(f"  tune measured {tuning['speedup']['expected']}x in {tuning['seconds']} s")
    print(
        "  rejected:",
        [each["rejected"] for each in tuning["tried"] if each["rejected"]],
        flush=True,
    )
    return [statistics.geometric_mean(each) for each in gains]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="beginnings of the jobs' names (default: all)")
    parser.add_argument("--stoker", default=Path(sys.executable).with_name("stoker"))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--budget", default="600", help="of each tuning, in seconds")
    options = parser.parse_args()
    scripts = [each for each in sorted(JOBS.glob("*.py")) if each.stem != "materials"]
    with tempfile.TemporaryDirectory(dir=Path.home()) as folder:
        wanted = [each for each in scripts if each.stem.startswith(tuple(options.names or [""]))]
        gains = [gains_of(options.stoker, each, folder, options) for each in wanted]
    tuned, compiled = map(statistics.geometric_mean, zip(*gains, strict=True))
    print(f"Geometric mean: tuned {tuned:.2f}x, torch.compile alone {compiled:.2f}x")


if __name__ == "__main__":
    main()
