"""Records jobs for tests/golden, each with its truth. Run it on an idle machine.

Afterwards, `gains.py` times the fixes and `replay.py --accept` writes the expected reports.
"""

import argparse
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
sys.path += [
    str(BENCH),
    str(BENCH / "frameworks"),
    str(BENCH.parent / "tests/stand_ins/site-packages"),
]

import cases  # noqa: E402
import framework_scoreboard  # noqa: E402
import scoreboard  # noqa: E402
import stand_in_gpus  # noqa: E402
from store import PROJECT, store_recording  # noqa: E402

SECONDS = 3
RANKS_JOB = PROJECT / "tests" / "distributed" / "ranks.py"

ATTACHED = [
    "slow_item_median_filter",
    "too_few_workers_remote",
    "python_in_step_one_hot",
    "python_in_step_busy_thread",
    "checkpoint_stall_every_step",
    "worker_restart_short_epochs",
    "healthy_convnet",
    "device_slow_item",
]

# The faults planted in the two-rank job: its cause, and the comment that marks its line.
RANKS = {
    "heavy": (None, None),
    "own-part heavy": (None, None),
    "barrier": ("straggler", "barrier"),
    "slow-data": ("straggler", "slow-data"),
    "slow-backward": ("straggler", "slow-backward"),
    "moving": ("straggler", None),
    "wide accumulate": ("communication-bound", None),
    "no-sampler": ("unsharded-data", None),
    "own-seed": ("unsharded-data", None),
    "too-many-shards": ("unsharded-data", None),
    "stale": ("stale-shuffle", None),
    "stall": ("rank-stalled", "stall"),
    "lone-collective": ("collective-mismatch", None),
}
SHARDED_JOB = RANKS_JOB.with_name("sharded.py")
SOUND = (None, None, 2)
SLOW_GPU = ("straggler", None, 2)
SHARDED = {
    **dict.fromkeys(("fsdp1", "fsdp2", "zero1", "zero2", "zero3", "tensor"), SOUND),
    **dict.fromkeys(("sequence", "pipeline", "accelerate"), SOUND),
    **{f"{each} simulated": SOUND for each in ("fsdp2", "ddp checkpointed", "by_hand")},
    **{f"{each} simulated slow-rank": SLOW_GPU for each in ("fsdp2", "ddp", "native", "by_hand")},
    **{f"{each} slow-rank": ("straggler", "slow-rank", 2) for each in ("fsdp2", "zero3", "tensor")},
    **{f"{each} slow-data": ("too-few-workers", None, 2) for each in ("fsdp1", "zero2", "tensor")},
    "fsdp2 simulated late-data": ("straggler", "slow-data", 2),
    "pipeline bubble": ("communication-bound", None, 2),
    "fsdp2 no-sampler": ("unsharded-data", "no-sampler", 2),
    "zero1 no-sampler": ("unsharded-data", "no-sampler", 2),
    "tensor_and_data": (None, None, 4),
    "tensor_and_data no-sampler": ("unsharded-data", "no-sampler", 4),
    "split_groups": (None, None, 4),
}
HANGS = ("rank-stalled", "collective-mismatch")


def truth_of(outcome):
    stopwatch = {k: v for k, v in outcome.stopwatch.items() if k != "can_switch" and v}
    return {"script": f"{outcome.name}.py", "causes": outcome.planted, "stopwatch": stopwatch}


def scenario(name, stoker, folder, watch=scoreboard.under_run):
    outcome = scoreboard.run_scenario(stoker, name, False, SECONDS, folder, watch)
    return next(folder.iterdir()), truth_of(outcome)


def framework(name, stoker, folder):
    outcome = framework_scoreboard.run_scenario(stoker, name, folder, SECONDS)
    return folder / "run", truth_of(outcome)


def torchrun(count):
    launcher = [sys.executable, "-m", "torch.distributed.run"]
    return [*launcher, f"--nproc-per-node={count}", "--master-addr", "127.0.0.1"]


def truth_for(job, cause, mark):
    lines = enumerate(job.read_text().splitlines(), start=1)
    line = next((number for number, text in lines if mark and text.endswith(f"# {mark}")), None)
    return {"script": job.name, "causes": {cause: line} if cause else {}}


def ranks(planted, stoker, folder):
    cause, mark = RANKS[planted]
    command = [stoker, "run", "--out", "run", "--interface", "lo", "--hang-after", "3", "--"]
    command += [*torchrun(2), RANKS_JOB, *planted.split()]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as job:
        if cause in HANGS and any("HUNG" in line for line in job.stderr):
            job.send_signal(signal.SIGTERM)
        job.communicate()
    return folder / "run", truth_for(RANKS_JOB, cause, mark)


def sharded(arguments, stoker, folder):
    cause, mark, count = SHARDED[arguments]
    gpus = stand_in_gpus.environment(folder / "gpus", *[{}] * count)
    environment = {**os.environ, **(gpus if "simulated" in arguments else {})}
    environment["PYTHONPATH"] = str(scoreboard.STAND_INS)
    command = [stoker, "run", "--out", "run", "--interface", "lo", "--"]
    command += [*torchrun(count), SHARDED_JOB, *arguments.split()]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    stopwatch = json.loads((folder / "stopwatch.json").read_text())
    return folder / "run", truth_for(SHARDED_JOB, cause, mark) | {"stopwatch": stopwatch}


def case_name(prefix, arguments):
    return prefix + arguments.replace("-", "_").replace(" ", "_")


def recorders():
    partial = functools.partial
    attached = partial(scenario, watch=scoreboard.under_attach)
    return {
        **{name: partial(scenario, name) for name in scoreboard.scenario_names()},
        **{name: partial(framework, name) for name in framework_scoreboard.scenario_names()},
        **{f"attached_{name}": partial(attached, name) for name in ATTACHED},
        **{f"case_{name}": partial(cases.record, name) for name in cases.CASES},
        **{case_name("ranks_", each): partial(ranks, each) for each in RANKS},
        **{case_name("sharded_", each): partial(sharded, each) for each in SHARDED},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="beginnings of the cases' names (default: all)")
    parser.add_argument("--stoker", default=Path(sys.executable).with_name("stoker"))
    options = parser.parse_args()
    failures = 0
    for name, record in recorders().items():
        if not name.startswith(tuple(options.names or [""])):
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                store_recording(name, *record(options.stoker, Path(folder)))
                print(name, flush=True)
            except Exception as error:
                failures += 1
                print(f"{name} was not recorded: {error!r}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
