"""`--trace-steps` for TensorFlow."""

from __future__ import annotations

from typing import Any

from ..core.graph_step import loaded
from ..core.graph_trace import XPlaneWindow
from ..core.trace_window import trace_stem

_PROFILER = "tensorflow.python.profiler.internal._pywrap_profiler"


class TensorFlowWindow(XPlaneWindow):
    def _open_session(self) -> Any:
        session = loaded(_PROFILER).ProfilerSession()
        # A folder for each process, since the profiler names its file after the host alone.
        session.start(trace_stem(), {"python_tracer_level": 0})
        return session

    def _export(self, session: Any) -> None:
        session.export_to_tb()

    def _label_step(self, number: int) -> Any:
        return loaded("tensorflow.python.profiler.trace").Trace("train", step_num=number, _r=1)


window = TensorFlowWindow()


def install() -> None:
    window.give_way_to(loaded(_PROFILER), "ProfilerSession")
