"""Runs a scenario with the two edits that TraceML asks of a plain PyTorch loop."""

import runpy
import sys
from pathlib import Path

import traceml_ai

script = Path(sys.argv.pop(1))
sys.path.insert(0, str(script.parent))
traceml_ai.init(mode="auto")

from common import Learner  # noqa: E402

plain_step = Learner.step


def traced_step(self, x, y):
    with traceml_ai.trace_step(self.model):
        return plain_step(self, x, y)


Learner.step = traced_step
runpy.run_path(str(script), run_name="__main__")
