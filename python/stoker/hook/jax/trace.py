"""`--trace-steps` for JAX."""

from __future__ import annotations

from typing import Any

from ..core.graph_step import loaded
from ..core.graph_trace import XPlaneWindow
from ..core.trace_window import trace_stem

_PROFILER = "jax._src.profiler"


class JaxWindow(XPlaneWindow):
    def _open_session(self) -> Any:
        options = loaded(_PROFILER).ProfileOptions()
        options.python_tracer_level = 0
        return loaded(_PROFILER)._profiler.ProfilerSession(options)

    def _export(self, session: Any) -> None:
        with open(trace_stem() + ".xplane.pb", "wb") as file:
            file.write(session.stop())

    def _label_step(self, number: int) -> Any:
        return loaded(_PROFILER).StepTraceAnnotation("train", step_num=number)


window = JaxWindow()


def install() -> None:
    window.give_way_to(loaded(f"{_PROFILER}:_profiler"), "ProfilerSession")
