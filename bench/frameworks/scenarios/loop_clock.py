"""The scripts' own count of their steps. It imports no framework."""

import atexit
import json
import os
import time

SECONDS = float(os.environ.get("SCENARIO_SECONDS", 4))
WARMUP_STEPS = 3
FEWEST_STEPS = 20

ticks = []


def tick():
    """Call after each step. False once the job has run for long enough."""
    ticks.append(time.monotonic())
    return len(ticks) < FEWEST_STEPS or ticks[-1] - ticks[WARMUP_STEPS] < SECONDS


@atexit.register
def _save():
    if "STOPWATCH" in os.environ and len(ticks) > WARMUP_STEPS + 1:
        step_ms = (ticks[-1] - ticks[WARMUP_STEPS]) / (len(ticks) - WARMUP_STEPS - 1) * 1000
        with open(os.environ["STOPWATCH"], "w") as file:
            json.dump({"steps": len(ticks), "step_ms": step_ms}, file)
