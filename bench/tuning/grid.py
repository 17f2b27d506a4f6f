"""Sets `stoker tune` against an exhaustive grid of loader settings, and tries it on healthy jobs.

The grid's speeds come from the jobs' own stopwatches. Its time is what its points would take at
one trial each, with a trial as long as tune's own. Results are kept in FOLDER, as they come.
"""

import argparse
import functools
import itertools
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

from staging import STOKER, environment, folder_of, staged, step_ms

SLOW = [
    "too_few_workers_one",
    "too_few_workers_remote",
    "too_few_workers_pipeline",
    "bursty_input_long_items",
    "worker_restart_short_epochs",
    "too_many_workers_small_data",
    "too_many_workers_tiny_batches",
]
HEALTHY = ["healthy_no_workers", "healthy_convnet", "device_healthy_hidden_wait"]
GRID = list(itertools.product([0, 1, 2, 4, 8], [2, 8], [False, True]))
FINALISTS = 4
HEATS = 3
FINAL_ROUNDS = 7
# Enough to use up the deepest queue, and the same for every point: a model's first dozens of steps
# can be a third slower while its heap settles, so a point with a longer warm-up would seem faster.
WARMUP_STEPS = max(workers * prefetch for workers, prefetch, _ in GRID)


def loader_settings(workers, prefetch, persistent):
    return {
        "num_workers": workers,
        "prefetch_factor": prefetch if workers else None,
        "persistent_workers": persistent and workers > 0,
    }


def tune(job):
    with staged(job) as (script, folder, _):
        command = [STOKER, "tune", "--json", "--", sys.executable, *script]
        done = subprocess.run(command, cwd=folder, env=environment(60), capture_output=True)
    if done.returncode:
        sys.exit(f"{job}: {done.stderr.decode()}")
    return json.loads(done.stdout)


def race(job, tuned):
    """The fastest points run again, since a minimum is partly luck; the best then races tune."""
    timed = functools.partial(step_ms, job, warmup_steps=WARMUP_STEPS)
    points = list({str(each): each for each in itertools.starmap(loader_settings, GRID)}.values())
    finalists = sorted(points, key=lambda each: timed(1, each))[:FINALISTS]
    heats = [[timed(1, each) for each in finalists] for _ in range(HEATS)]
    times = [median(column) for column in zip(*heats, strict=True)]
    best = finalists[times.index(min(times))]
    own = {key.rpartition(".")[2]: value for key, value in tuned.items() if "loader." in key}
    shares = [timed(1.5, best) / timed(1.5, own) for _ in range(FINAL_ROUNDS)]
    return {"share": median(shares), "range": [min(shares), max(shares)], "best": best}


def kept(path, measure):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def score(job, folder):
    tuned = kept(folder / "tune.json", lambda: tune(job))
    line = f"{job:<30} {tuned['trials']} trials, {tuned['seconds']:3.0f} s  {tuned['settings']}"
    if job in HEALTHY:
        print(line, flush=True)
        return not tuned["settings"]
    raced = kept(folder / "grid.json", lambda: race(job, tuned["settings"]))
    spread = "{:.0%} to {:.0%}".format(*raced["range"])
    time_share = tuned["trials"] / len(GRID)
    print(f"{line}\n  {raced['share']:.0%} ({spread}) of the speed of {raced['best']}", end="")
    print(f", in {time_share:.0%} of the grid's time", flush=True)
    return raced["share"] >= 0.9 and time_share <= 0.25


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="parts of scenario names (default: all)")
    options = parser.parse_args()
    jobs = [job for job in SLOW + HEALTHY if any(part in job for part in options.names or [""])]
    met = [score(job, folder_of(options.folder, job)) for job in jobs]
    print(f"{sum(met)} of {len(met)} meet the goal")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
